"""One answer: search, write, judge, take a second try if it falls short, and pick."""

from secondtake.v1.take_pb2 import VERDICT_ABSTAINED, VERDICT_BLOCKED, VERDICT_UNAVAILABLE, Take
from secondtake_router.cache import Cache
from secondtake_router.decisions import has_text, pick, wants_retake
from secondtake_router.run import Run
from secondtake_router.search.retrieval import Retrieval
from secondtake_router.takes import Takes


async def answer(run: Run, retrieval: Retrieval, takes: Takes, cache: Cache) -> Take:
    """The chosen take. `run` gathers every take as it comes, so that a cancelled run is stored with what it spent."""
    if run.admitted.entered.blocked:
        return Take(verdict=VERDICT_BLOCKED)
    if run.task.require_documents and not (run.inputs.documents or run.searches):
        return Take(verdict=VERDICT_ABSTAINED)

    if not run.takes and (cached := await cache.fresh(run)):
        return cached

    # A repeat whose answer went unjudged brings its takes along; a search that fails or is empty leaves a take A.
    if run.searches and not run.takes:
        await retrieval.find(run)
    a = run.take("A") or await takes.write(run, "A")
    if a.verdict == VERDICT_UNAVAILABLE:
        return await cache.in_an_outage(run) or a
    await takes.judge(run, a)
    if not wants_retake(a):
        return a

    b = run.take("B") or await takes.write(run, "B", after=a)
    await takes.judge(run, b)
    if has_text(a):
        await takes.judge_as(run, a, like=b)
    chosen, run.pick_reason = pick(a, b, run.task)
    return chosen
