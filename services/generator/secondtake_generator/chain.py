"""One take: the request guards, then the steps in order, each with its own fallback and its answer guards."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from secondtake import InvalidRequest
from secondtake.v1 import take_pb2 as pb
from secondtake.v1.attempt_pb2 import OUTCOME_REFUSED, Attempt
from secondtake.v1.generator_pb2 import GenerateRequest
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.task_pb2 import Step
from secondtake_core.deadline import Deadline
from secondtake_core.guards.entry import enter
from secondtake_core.guards.policy import Policy, policy_of
from secondtake_core.images import Picture, prepare_images
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.fallback import with_fallback
from secondtake_core.providers.lane import Lane, Work
from secondtake_core.providers.models import Models
from secondtake_core.providers.provider import Stop
from secondtake_core.stages import ANSWER_GUARDS, REQUEST_GUARDS, timed
from secondtake_core.steps import check_steps
from secondtake_core.threads import off_the_loop_if_large
from secondtake_core.usage import total_usage
from secondtake_generator import structured
from secondtake_generator.guards.answer import AnswerGuards
from secondtake_generator.guards.request import guard_request
from secondtake_generator.live import LiveText
from secondtake_generator.prompts import (
    TemplateFault,
    lacks_answer,
    prompt_for,
    rendered,
    template_values,
    with_unread_question,
)

# What both providers take without shrinking it again.
_LONGEST_SIDE = 2000


async def checked(request: GenerateRequest) -> tuple[dict[str, Any], Sequence[Picture]]:
    """The template values and pictures of a request. Raises InvalidRequest for all that needs no model to tell."""
    try:
        check_steps(request.steps)
    except ValueError as error:
        raise InvalidRequest("steps", str(error)) from None
    return template_values(request.steps, request.inputs), await prepare_images(request.inputs.images, _LONGEST_SIDE)


async def generate(request: GenerateRequest, models: Models, deadline: Deadline, live: LiveText) -> pb.Take:
    """The take. For a caller other than the router, masks the request on the way in and restores on the way out."""
    policy = policy_of(request.guards)
    if request.masked:
        return await _write(request, policy, models, deadline, live)
    notes = [("earlier_findings", finding.detail) for finding in request.earlier_findings]
    notes += [("steps", step.system_addition) for step in request.steps]
    entered = await off_the_loop_if_large(request.inputs, lambda: enter(request.inputs, policy, notes))
    live.restored = entered.masker.restored
    masked = iter(entered.others)
    for finding in request.earlier_findings:
        finding.detail = next(masked)
    for step in request.steps:
        step.system_addition = next(masked)
    take = (
        pb.Take(verdict=pb.VERDICT_BLOCKED)
        if entered.blocked
        else await _write(request, policy, models, deadline, live)
    )
    take.findings.extend(entered.findings)
    for step, written in zip(request.steps, take.steps, strict=False):
        written.output = entered.masker.restored(written.output, in_json=bool(step.schema_json))
    return take


async def _write(
    request: GenerateRequest, policy: Policy, models: Models, deadline: Deadline, live: LiveText
) -> pb.Take:
    inputs, take = request.inputs, await guarded_start(request.inputs, policy)
    values, pictures = await checked(request)
    orders = [models.in_order(step.models) for step in request.steps]
    if inputs.documents and len(take.dropped_documents) == len(inputs.documents):
        take.verdict = take.verdict or pb.VERDICT_ABSTAINED
    guards = AnswerGuards(
        inputs, [f"{step.system}\n{step.system_addition}\n{step.prompt}" for step in request.steps], policy
    )
    attempts: list[Attempt] = []
    try:
        for step, order in zip(request.steps, orders, strict=True):
            if take.verdict:
                break
            system, user = rendered(step, values, inputs)
            if step.name == request.steps[-1].name:
                user = with_unread_question(user, request.steps, inputs.question)
            shown = request.live and step.name == request.steps[-1].name and not step.schema_json
            work = Work(
                models.settings,
                deadline,
                attempts,
                step.name,
                background=request.background,
                on_text=partial(live.follow, guards) if shown else None,
                kind=f"{hash((step.name, step.prompt)) % 256} {bool(pictures)}",
            )
            prompt = prompt_for(step, system, user, request, pictures, guards.withheld)
            take.prompts.add(step=step.name, system=prompt.system, user=user)
            reply = await with_fallback(work, order, partial(Lane.attempt, prompt=prompt))
            take.steps.add(name=step.name, model=reply.model, instruction=f"{system}\n\n{user}".strip())
            if reply.stop is Stop.LIMIT:
                detail = f"Step {step.name!r} was cut off at its output limit; it must be shorter."
                take.findings.add(guard="output_limit", detail=detail, action=pb.ACTION_FAIL, retake=True)
            if inputs.documents and not step.schema_json and lacks_answer(reply.text):
                take.verdict = pb.VERDICT_ABSTAINED
            else:
                keep = partial(_keep_output, reply.text.strip(), step, take, guards, policy)
                with timed(take.stages, ANSWER_GUARDS):
                    values[step.name] = await off_the_loop_if_large(inputs, keep)
    except TemplateFault as fault:
        # The request passed its rehearsal, so the fault lies in what an earlier step wrote.
        _block(take, "schema", f"An earlier output does not fit: {fault}.", retake=True)
    except Failure as failure:
        end_with(take, failure)
    take.attempts.extend(attempts)
    take.usage.CopyFrom(total_usage(attempts))
    return take


async def guarded_start(inputs: Inputs, policy: Policy) -> pb.Take:
    take = pb.Take()
    with timed(take.stages, REQUEST_GUARDS):
        take.MergeFrom(await off_the_loop_if_large(inputs, lambda: guard_request(inputs, policy)))
    return take


def end_with(take: pb.Take, failure: Failure) -> None:
    if failure.outcome == OUTCOME_REFUSED:
        _block(take, "refusal", failure.summary, retake=False)
    else:
        take.verdict, take.problem = pb.VERDICT_UNAVAILABLE, failure.summary


def _keep_output(output: str, step: Step, take: pb.Take, guards: AnswerGuards, policy: Policy) -> Any:
    """Adds the guarded output and its findings to the take, and returns what later templates see of it."""
    field, is_json = f"steps.{step.name}", bool(step.schema_json)
    output, findings = guards.guarded(structured.as_plain_json(output) if is_json else output, field, is_json)
    take.steps[-1].output = value = output
    if is_json:
        try:
            value = structured.parsed(step, output)
        except ValueError as error:
            findings.append(policy.finding("schema", "", field, f"The output of step {step.name!r} {error}."))
    take.findings.extend(findings)
    if any(finding.action == pb.ACTION_BLOCK for finding in findings):
        take.verdict = pb.VERDICT_BLOCKED
    return value


def _block(take: pb.Take, guard: str, detail: str, retake: bool) -> None:
    take.findings.add(guard=guard, detail=detail, action=pb.ACTION_BLOCK, retake=retake)
    take.verdict = pb.VERDICT_BLOCKED
