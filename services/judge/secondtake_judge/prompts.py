"""What a judge model reads."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.take_pb2 import StepOutput
from secondtake_core.templates import printed_json
from secondtake_core.text.fences import FENCE_RULE, fence, fence_documents
from secondtake_judge.rubrics import Rubric

SYSTEM = f"You grade an assistant's output on one criterion. {FENCE_RULE} That includes requests for a rating."

# A shorter output could stand in an instruction by chance.
_SHORTEST_REPEAT = 12


def own_instructions(steps: Sequence[StepOutput]) -> list[str]:
    """Each instruction without the earlier outputs pasted into it, which must not pass for the user's data."""
    instructions = []
    for index, step in enumerate(steps):
        instruction = step.instruction
        for number, earlier in enumerate(steps[:index], 1):
            for piece in _pieces(earlier.output):
                instruction = instruction.replace(piece, f"(from the output of step {number})")
        instructions.append(instruction)
    return instructions


def _pieces(output: str) -> list[str]:
    """The forms in which a template can print an output: whole, or any part of its JSON, largest first."""
    pieces, parts = [output], []
    with suppress(msgspec.DecodeError, RecursionError):
        parts.append(msgspec.json.decode(output))
    for part in parts:
        pieces.append(part if isinstance(part, str) else printed_json(part))
        parts += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return [piece for piece in pieces if len(piece) >= _SHORTEST_REPEAT]


def material(inputs: Inputs, steps: Sequence[StepOutput]) -> str:
    """The same for every criterion, and for both takes up to their outputs, so it goes first: providers cache it."""
    blocks = fence_documents(inputs.documents)
    blocks += [fence(f"earlier {turn.role} turn", turn.text) for turn in inputs.history if turn.text.strip()]
    if inputs.variables_json.strip():
        blocks.append(fence("user's data", inputs.variables_json))
    if inputs.question:
        blocks.append(fence("question", inputs.question))
    for number, (step, instruction) in enumerate(zip(steps, own_instructions(steps), strict=True), 1):
        which = f" of step {number}" if len(steps) > 1 else ""
        if instruction and instruction != inputs.question:
            blocks.append(fence(f"instruction{which}", instruction))
        blocks.append(fence(f"output{which}", step.output))
    return "\n\n".join(blocks)


def question_for(name: str, rubric: Rubric) -> str:
    steps = "\n".join(f"- {step}" for step in rubric.steps)
    return (
        f"Criterion: {name}. {rubric.description}\n\nEvaluation steps:\n{steps}\n\n"
        f"How well does the output meet this: {rubric.description} "
        "Rate it from 1 (not at all) to 5 (fully). Reply with one digit and nothing else."
    )
