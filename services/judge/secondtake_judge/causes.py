"""Having a model say why an answer failed."""

import re

from secondtake.v1 import cause_pb2 as pb
from secondtake.v1.attempt_pb2 import OUTCOME_UNFIT
from secondtake.v1.judge_pb2 import ClassifyRequest
from secondtake.v1.take_pb2 import StepOutput
from secondtake_core.guards.entry import enter
from secondtake_core.guards.policy import policy_of
from secondtake_core.names import CAUSES
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.fallback import with_fallback
from secondtake_core.providers.lane import Lane, Work
from secondtake_core.providers.models import Models
from secondtake_core.providers.provider import Prompt
from secondtake_core.text.fences import FENCE_RULE, fence
from secondtake_core.threads import off_the_loop_if_large
from secondtake_judge.prompts import material

_SYSTEM = f"You find why an assistant's answer failed its user. {FENCE_RULE}"
_CHOICES = {
    pb.CAUSE_OUT_OF_SCOPE: "the assistant is not meant to answer this kind of question",
    pb.CAUSE_MODEL_ERRED: "the right answer could be had from what the assistant was given, and the output is not it",
    pb.CAUSE_SEARCH_MISSED: "the documents given are outdated or the wrong ones, and there are signs of a right one",
    pb.CAUSE_NO_DOCUMENT: "the question is a fair one, and no document, given or passed over, deals with it",
    pb.CAUSE_UNKNOWN: "the material does not show which",
}
_QUESTION = "\n".join(
    [
        "Which is the cause?",
        *(f"{CAUSES[cause]}: {meaning}" for cause, meaning in _CHOICES.items()),
        "Reply with its name only.",
    ]
)


async def classify(request: ClassifyRequest, models: Models, work: Work, max_tokens: int) -> pb.Cause.ValueType:
    """Raises `Failure` when no model names one."""
    given = [request.instruction, request.answer, "\n".join(request.signs), "\n".join(request.passed_over)]
    texts = [("answer", text) for text in given]
    entered = await off_the_loop_if_large(request, lambda: enter(request.inputs, policy_of(request.guards), texts))
    instruction, answer, signs, passed_over = entered.others
    blocks = [material(request.inputs, [StepOutput(instruction=instruction, output=answer)])]
    blocks += [fence(name, text) for name, text in (("passed over", passed_over), ("signs of failure", signs)) if text]
    prompt = Prompt(_SYSTEM, "\n\n".join([*blocks, _QUESTION]), max_tokens=max_tokens)

    async def ask(lane: Lane) -> pb.Cause.ValueType:
        reply = re.sub("[^a-z]+", "_", (await lane.attempt(prompt)).text.lower())
        if len(named := [cause for cause in _CHOICES if CAUSES[cause] in reply]) != 1:
            raise Failure(OUTCOME_UNFIT, "the reply does not name one cause")
        return named[0]

    return await with_fallback(work, models.in_order(request.models), ask)
