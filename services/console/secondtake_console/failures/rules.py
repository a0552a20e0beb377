"""A failure's cause, as far as its marks decide it. No I/O."""

from secondtake.v1 import cause_pb2 as pb


def cause_by_rules(marks: set[str]) -> tuple[pb.Cause.ValueType, bool]:
    """The cause, and whether it is certain. If not, it stands until the judge has looked."""
    if marks & {"unavailable", "rung:stale", "rung:similar"}:
        return pb.CAUSE_SYSTEM_ERROR, True
    if "blocked" in marks:
        return pb.CAUSE_MODEL_ERRED if "written" in marks else pb.CAUSE_OUT_OF_SCOPE, True
    if "abstained" in marks and not marks & {"sourced", "written"}:
        # Nothing was found, which is also what comes of a question that is out of scope.
        return pb.CAUSE_NO_DOCUMENT, False
    complained = marks & {"thumbs_down", "handed_off", "rejected", "asked_thrice", "abstained"}
    invented = marks & {"finding:citation", "finding:number", "finding:pii_leak"}
    # A complaint about a sound take B is not explained by what was wrong with take A.
    if (
        "unfaithful" in marks
        or (invented and not complained)
        or ("below_threshold" in marks and "sourced" not in marks)
    ):
        return pb.CAUSE_MODEL_ERRED, True
    return pb.CAUSE_UNKNOWN, False
