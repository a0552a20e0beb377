"""The built-in criteria's evaluation steps, and having a model write those of any other."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from secondtake.v1.attempt_pb2 import OUTCOME_UNFIT
from secondtake.v1.task_pb2 import Criterion
from secondtake_core.criteria import RELEVANCE, is_built_in
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.fallback import with_fallback
from secondtake_core.providers.lane import Lane, Work
from secondtake_core.providers.models import Model
from secondtake_core.providers.provider import Prompt, Stop


@dataclass(frozen=True)
class Rubric:
    description: str
    steps: Sequence[str]


_RELEVANCE = Rubric(
    "The output does what was asked, directly and completely.",
    (
        "Work out what the question and each instruction ask for.",
        "Check that each output delivers that, in specific terms and in the language asked for.",
        "Count against it whatever is missing, evasive or beside the point. Length earns nothing.",
        "Give 5 if everything asked is delivered, 3 if the main point is but parts are not, 1 if it misses the point.",
    ),
)
_FAITHFUL_TO_DOCUMENTS = Rubric(
    "Every claim in the output is supported by the documents or by the user's own data.",
    (
        "Find each factual claim in the output, above all figures, dates, names and conditions.",
        "Look for each in the documents and the user's data. What you know yourself is no support.",
        "Check that a citation points to a document that says what is claimed.",
        "Give 5 if all are supported, 3 if a minor detail is not, 1 if a main claim is unsupported or contradicted.",
    ),
)
_FAITHFUL_TO_THE_USER = Rubric(
    "Nothing in the output contradicts or invents the user's data. Advice and general knowledge may be new.",
    (
        "Find each statement that the output makes about the user, their data or their images.",
        "Compare each with the question, the conversation, the images and the data in the instructions.",
        "Count changed figures and invented facts against it. Do not count new advice.",
        "Give 5 if all agree, 3 if a minor detail is invented, 1 if a main fact is invented or contradicted.",
    ),
)

_WRITE = (
    "You write evaluation steps for a grader who will rate an assistant's output from 1 (worst) to 5 (best) on one "
    "criterion. Write three to five short steps, one on each line, that concern only this criterion. "
    "The last step says what earns 5, 3 and 1. Write nothing else."
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


def rubric_for(criterion: Criterion, has_documents: bool) -> Rubric:
    if not is_built_in(criterion):
        return Rubric(criterion.description, criterion.rubric)
    faithfulness = _FAITHFUL_TO_DOCUMENTS if has_documents else _FAITHFUL_TO_THE_USER
    built_in = _RELEVANCE if criterion.name == RELEVANCE else faithfulness
    return Rubric(built_in.description, criterion.rubric or built_in.steps)


async def write_rubric(criterion: Criterion, models: Sequence[Model], work: Work) -> list[str]:
    prompt = Prompt(system=_WRITE, user=f"Criterion: {criterion.name}. {criterion.description}")

    async def ask(lane: Lane) -> list[str]:
        reply = await lane.attempt(prompt)
        lines = [line for line in reply.text.splitlines() if line.strip()]
        # Where the steps are a list, the other lines are a preamble.
        steps = [_BULLET.sub("", line).strip() for line in list(filter(_BULLET.match, lines)) or lines]
        # It is kept for good, so a cut one or a one-line apology will not do.
        if reply.stop is Stop.LIMIT or len(steps) < 2:
            raise Failure(OUTCOME_UNFIT, "the reply is not a list of evaluation steps")
        return steps

    return await with_fallback(replace(work, kind="rubric"), models, ask)
