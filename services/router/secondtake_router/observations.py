"""What an answer says about its version. No I/O."""

from secondtake.v1 import take_pb2 as pb
from secondtake.v1.router_pb2 import SOURCE_CACHE, SOURCE_SIMILAR, SOURCE_STALE, AnswerResponse
from secondtake.v1.task_pb2 import Task

# Of a request that got no answer.
ERROR = {"errors": 1.0}


def measured(answer: AnswerResponse, task: Task, seconds: float) -> dict[str, float]:
    """By the rollout's measures. Nothing for an answer from the cache, which a new version has yet to fill."""
    if answer.source == SOURCE_CACHE:
        return {}
    unjudged = answer.verdict == pb.VERDICT_UNJUDGED
    failed = answer.verdict == pb.VERDICT_UNAVAILABLE or answer.source in (SOURCE_STALE, SOURCE_SIMILAR)
    if failed or (unjudged and task.criteria):
        return ERROR
    values = {"errors": 0.0, "abstention": float(answer.verdict == pb.VERDICT_ABSTAINED), "latency": seconds}
    if answer.verdict != pb.VERDICT_ABSTAINED:
        # With no criteria, all that can fall short is what a guard blocks.
        values["pass_rate"] = float(answer.verdict == pb.VERDICT_PASSED or unjudged)
    if answer.usage.HasField("cost_usd"):
        values["cost"] = answer.usage.cost_usd
    return values
