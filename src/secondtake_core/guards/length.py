"""The `length` guard. It goes first, so that nothing slower ever sees more text than the limits allow."""

from secondtake import InvalidRequest
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.take_pb2 import ACTION_BLOCK, ACTION_DROP, Finding
from secondtake_core.guards.policy import Policy


def hold_to_limits(inputs: Inputs, policy: Policy) -> list[Finding]:
    """Trims old history in place. Raises InvalidRequest for anything else that is too long."""
    if not policy.is_on("length"):
        return []
    limits, findings = policy.limits, []
    documents = sum(len(one.text) + len(one.title) + len(one.id) + len(one.url) for one in inputs.documents)
    for field, length, limit in (
        ("question", len(inputs.question), limits.question),
        ("variables_json", len(inputs.variables_json), limits.variables),
        ("documents", documents, limits.documents),
    ):
        if length > limit:
            problem = f"{length:,} characters are more than the limit of {limit:,} in the task's `limits`"
            if policy.action("length") == ACTION_BLOCK:
                raise InvalidRequest(field, problem, "TOO_LONG")
            findings.append(policy.finding("length", "", field, f"{problem}."))
    length = 0
    for kept, turn in enumerate(reversed(inputs.history)):
        length += len(turn.text) + len(turn.role)
        if length > limits.history:
            trimmed = len(inputs.history) - kept
            del inputs.history[:trimmed]
            detail = f"The oldest {trimmed} of {trimmed + kept} turns were left out."
            return [*findings, Finding(guard="length", field="history", detail=detail, action=ACTION_DROP)]
    return findings
