"""One take: the steps in order, each with its own fallback, so that a finished step is never redone."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from secondtake import InvalidRequest
from secondtake.v1 import take_pb2 as pb
from secondtake.v1.attempt_pb2 import OUTCOME_REFUSED, Attempt
from secondtake.v1.generator_pb2 import GenerateRequest
from secondtake.v1.task_pb2 import Step
from secondtake_core.deadline import Deadline
from secondtake_core.images import Picture, prepare_images
from secondtake_core.inputs import check_inputs
from secondtake_core.providers.calls import Calls
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.models import Models
from secondtake_core.providers.provider import Stop
from secondtake_core.steps import check_steps
from secondtake_core.usage import total_usage
from secondtake_generator import structured
from secondtake_generator.prompts import TemplateFault, lacks_answer, prompt_for, rendered, template_values

# What both providers take without shrinking it again.
_LONGEST_SIDE = 2000


async def checked(request: GenerateRequest) -> tuple[dict[str, Any], Sequence[Picture]]:
    """The template values and pictures of a request. Raises InvalidRequest for all that needs no model to tell."""
    try:
        check_steps(request.steps)
    except ValueError as error:
        raise InvalidRequest("steps", str(error)) from None
    check_inputs(request.inputs)
    return template_values(request.steps, request.inputs), await prepare_images(request.inputs.images, _LONGEST_SIDE)


async def write_take(request: GenerateRequest, models: Models, deadline: Deadline) -> pb.Take:
    values, pictures = await checked(request)
    orders = [models.in_order(step.models) for step in request.steps]
    take, attempts = pb.Take(), list[Attempt]()
    try:
        for step, order in zip(request.steps, orders, strict=True):
            system, user = rendered(step, values, request.inputs)
            calls = Calls(models.settings, deadline, attempts, step=step.name)
            prompt = prompt_for(step, system, user, request, pictures)
            reply = await calls.with_fallback(order, partial(calls.attempt, prompt=prompt))
            written = take.steps.add(name=step.name, model=reply.model, output=reply.text.strip())
            written.instruction = f"{system}\n\n{user}".strip()
            if reply.stop is Stop.LIMIT:
                detail = f"Step {step.name!r} was cut off at its output limit; it must be shorter."
                take.findings.add(guard="output_limit", detail=detail, action=pb.ACTION_FAIL, retake=True)
            values[step.name] = _read_output(step, take, bool(request.inputs.documents))
            if take.verdict:
                break
    except TemplateFault as fault:
        # The request passed its rehearsal, so the fault lies in what an earlier step wrote.
        _block(take, "schema", f"An earlier output does not fit: {fault}.", retake=True)
    except Failure as failure:
        if failure.outcome == OUTCOME_REFUSED:
            _block(take, "refusal", failure.summary, retake=False)
        else:
            take.verdict, take.problem = pb.VERDICT_UNAVAILABLE, failure.summary
    take.attempts.extend(attempts)
    take.usage.CopyFrom(total_usage(attempts))
    return take


def _read_output(step: Step, take: pb.Take, has_documents: bool) -> Any:
    """What later templates see of the step just written. Sets the take's verdict when the chain must stop."""
    written = take.steps[-1]
    if step.schema_json:
        written.output = structured.without_code_block(written.output)
        try:
            return structured.parsed(step, written.output)
        except ValueError as error:
            _block(take, "schema", f"The output of step {step.name!r} {error}.", retake=True)
    elif has_documents and lacks_answer(written.output):
        take.verdict, written.output = pb.VERDICT_ABSTAINED, ""
    return written.output


def _block(take: pb.Take, guard: str, detail: str, retake: bool) -> None:
    take.findings.add(guard=guard, detail=detail, action=pb.ACTION_BLOCK, retake=retake)
    take.verdict = pb.VERDICT_BLOCKED
