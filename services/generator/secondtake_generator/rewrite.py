"""Readying a question for a search, which sees no history."""

from functools import partial

from secondtake.v1.attempt_pb2 import Attempt
from secondtake.v1.generator_pb2 import GenerateRequest, PrepareRequest, PrepareResponse
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.take_pb2 import VERDICT_BLOCKED, Take
from secondtake_core.deadline import Deadline
from secondtake_core.guards.entry import enter
from secondtake_core.guards.policy import policy_of
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.fallback import with_fallback
from secondtake_core.providers.lane import Lane, Work
from secondtake_core.providers.models import Models
from secondtake_core.providers.provider import Prompt, Stop
from secondtake_core.stages import REWRITE, timed
from secondtake_core.text.fences import FENCE_RULE, fence
from secondtake_core.threads import off_the_loop_if_large
from secondtake_generator.chain import checked, end_with, guarded_start

_SYSTEM = (
    "You rewrite the last question of a conversation so that a search engine can understand it alone. "
    "Fill in what it leaves to the earlier turns, and add nothing else. Keep its language, and keep labels in square "
    f"brackets as they are. If it is already whole, repeat it. Reply with the question only. {FENCE_RULE}"
)
_TURNS_SEEN = 6
_CHARACTERS_A_TURN = 2000


async def prepare(request: PrepareRequest, models: Models, deadline: Deadline) -> PrepareResponse:
    given, policy = request.request, policy_of(request.request.guards)
    entered = None if given.masked else await off_the_loop_if_large(given, lambda: enter(given.inputs, policy))
    take = Take(verdict=VERDICT_BLOCKED) if entered and entered.blocked else await guarded_start(given.inputs, policy)
    await checked(given)
    query = given.inputs.question
    if request.rewrite and not take.verdict and any(turn.text.strip() for turn in given.inputs.history):
        with timed(take.stages, REWRITE, query) as stage:
            stage.output = query = await _rewritten(given, take, models, deadline)
            stage.error = take.problem
    if entered:
        take.findings.extend(entered.findings)
        query = entered.masker.restored(query)
    return PrepareResponse(query="" if take.verdict else query, take=take)


async def _rewritten(request: GenerateRequest, take: Take, models: Models, deadline: Deadline) -> str:
    attempts: list[Attempt] = []
    work = Work(models.settings, deadline, attempts, REWRITE, background=request.background, kind=REWRITE)
    ask = partial(Lane.attempt, prompt=Prompt(_SYSTEM, _conversation(request.inputs), max_tokens=1024))
    try:
        reply = await with_fallback(work, models.in_order(request.steps[0].models), ask)
    except Failure as failure:
        end_with(take, failure)
        return ""
    finally:
        take.attempts.extend(attempts)
    # A model that runs on this long is answering the question.
    return request.inputs.question if reply.stop is Stop.LIMIT else " ".join(reply.text.split())


def _conversation(inputs: Inputs) -> str:
    turns = [turn for turn in inputs.history if turn.text.strip()][-_TURNS_SEEN:]
    blocks = [fence(f"earlier {turn.role} turn", turn.text[:_CHARACTERS_A_TURN]) for turn in turns]
    return "\n\n".join([*blocks, fence("last question", inputs.question)])
