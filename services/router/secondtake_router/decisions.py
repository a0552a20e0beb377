"""The gate and the pick. No I/O."""

from secondtake.v1 import take_pb2 as pb
from secondtake.v1.attempt_pb2 import OUTCOME_CANCELLED, OUTCOME_FAILED, OUTCOME_OK, OUTCOME_SILENT
from secondtake.v1.task_pb2 import PICK_PASSING_FIRST, Task
from secondtake_core.names import VERDICTS

_JUDGEABLE = (pb.VERDICT_UNSPECIFIED, pb.VERDICT_PASSED, pb.VERDICT_BELOW_THRESHOLD, pb.VERDICT_UNJUDGED)
# Among takes with nothing to show, the reply that tells the user most comes first.
_RANK_WITHOUT_TEXT = {pb.VERDICT_ABSTAINED: -1, pb.VERDICT_BLOCKED: -2, pb.VERDICT_UNAVAILABLE: -3}


def has_text(take: pb.Take) -> bool:
    return take.verdict in _JUDGEABLE


def grade(take: pb.Take, task: Task) -> None:
    """Sets the verdict and the weighted score of a take with text, from its scores and findings."""
    values = {score.criterion: score.value for score in take.scores}
    complete = bool(task.criteria) and all(criterion.name in values for criterion in task.criteria)
    if complete:
        # Rounded, so that equal scores tie whatever order the floats were added in.
        take.weighted_score = round(sum(one.weight * values[one.name] for one in task.criteria), 6)
    if _is_cut(take) or any(score.value < score.threshold for score in take.scores):
        take.verdict = pb.VERDICT_BELOW_THRESHOLD
    else:
        take.verdict = pb.VERDICT_PASSED if complete else pb.VERDICT_UNJUDGED


def wants_retake(take: pb.Take) -> bool:
    return take.verdict == pb.VERDICT_BELOW_THRESHOLD or any(finding.retake for finding in take.findings)


def judged_by_other_models(a: pb.Take, b: pb.Take) -> dict[str, str]:
    """For each criterion that another model scored in A than in B: the name of B's."""
    of_a = {score.criterion: score.model_name for score in a.scores}
    return {one.criterion: one.model_name for one in b.scores if of_a.get(one.criterion) != one.model_name}


def models_that_failed(take: pb.Take) -> list[str]:
    """Those that the generator called for this take and got nothing from. The judge need not learn that anew."""
    calls = [attempt for attempt in take.attempts if attempt.step]
    failed = {one.model_name for one in calls if one.outcome in (OUTCOME_FAILED, OUTCOME_SILENT, OUTCOME_CANCELLED)}
    return sorted(failed - {one.model_name for one in calls if one.outcome == OUTCOME_OK})


def pick(a: pb.Take, b: pb.Take, task: Task) -> tuple[pb.Take, str]:
    """The take to return, and why."""
    if not (has_text(a) and has_text(b)):
        winner, loser = sorted((a, b), key=lambda take: -_RANK_WITHOUT_TEXT.get(take.verdict, 0))
        return winner, f"take {loser.label} is {VERDICTS[loser.verdict]}"
    comparable = a.HasField("weighted_score") and b.HasField("weighted_score") and not judged_by_other_models(a, b)
    passing = [take for take in (a, b) if take.verdict == pb.VERDICT_PASSED]
    # A task that withholds what falls short would otherwise abstain with a passing take in hand.
    passing_first = task.pick == PICK_PASSING_FIRST or task.abstain_below_threshold
    if len(passing) == 1 and (passing_first or not comparable):
        return passing[0], f"only take {passing[0].label} passes"
    if passing_first and len(passing) == 2 and _is_faulted(a) != _is_faulted(b):
        winner = b if _is_faulted(a) else a
        return winner, f"only take {winner.label} is free of findings"
    if comparable and a.weighted_score != b.weighted_score:
        winner = max(a, b, key=lambda take: take.weighted_score)
        return winner, f"take {winner.label} has the higher weighted score"
    if _is_faulted(a) and not _is_faulted(b):
        return b, "only take B is free of findings"
    return a, "a tie goes to take A" if comparable else "the takes' scores cannot be compared"


def _is_cut(take: pb.Take) -> bool:
    return any(finding.action == pb.ACTION_FAIL for finding in take.findings)


def _is_faulted(take: pb.Take) -> bool:
    return any(finding.retake for finding in take.findings)
