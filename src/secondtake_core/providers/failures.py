"""What a provider's error means for the next move."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from secondtake.v1 import attempt_pb2 as pb


class Failure(Exception):
    """A call that gave no usable reply. `summary` is in our words; `message`, the provider's, is for logs only."""

    def __init__(
        self,
        outcome: pb.Outcome.ValueType,
        summary: str,
        *,
        message: str = "",
        retry_after: float | None = None,
        ours: bool = False,
    ) -> None:
        super().__init__(summary)
        self.outcome = outcome
        self.summary = summary
        self.message = message
        self.retry_after = retry_after
        # Whether a limit of our own caused it, so that it is not held against the model.
        self.ours = ours
        # Set when several calls have already failed alike, so that asking this model again is no use.
        self.repeated = False


class NoLogprobs(Failure):
    """The model takes no `logprobs` parameter."""


def refusal() -> Failure:
    return Failure(pb.OUTCOME_REFUSED, "the model declined to answer")


_NO_CREDIT = re.compile(
    "insufficient_quota|credit.balance|billing_(not_active|error|hard_limit)|spend_limit|organization_on_hold"
)
# Providers give most of their 400s no code, so the wording decides. The first match wins.
_BAD_REQUESTS = (
    (pb.OUTCOME_NO_ACCESS, "unknown model", re.compile("model_not_found")),
    (pb.OUTCOME_REFUSED, "refused by the provider's filter", re.compile("content.(policy|filter)|invalid_prompt")),
    (pb.OUTCOME_UNFIT, "too long for the model", re.compile("context.(length|size|window|limit)|too long|max_length")),
    (pb.OUTCOME_UNFIT, "image not accepted", re.compile("image")),
    (
        pb.OUTCOME_UNFIT,
        "unsupported parameter",
        re.compile(
            "unsupported|not support|unknown.param|unrecognized|not permitted|deprecated"
            "|response_format|output_config|max_(completion_)?tokens|temperature"
        ),
    ),
)


def from_status(status: int, body: object, headers: Mapping[str, str]) -> Failure:
    return _classified(status, f"HTTP {status}", body, headers)


def from_event(error: object) -> Failure:
    """An error inside a stream arrives under status 200, so its type stands in for the status."""
    invalid = isinstance(error, dict) and error.get("type") == "invalid_request_error"
    return _classified(400 if invalid else 500, "error event", error, {})


def _classified(status: int, origin: str, body: object, headers: Mapping[str, str]) -> Failure:
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {"message": error}
    details = fields.get("details")
    code = details.get("error_code") if isinstance(details, dict) else None
    labels = [str(label) for label in (code or fields.get("code") or fields.get("type"), fields.get("param")) if label]
    origin = " ".join([origin, *(label for label in labels if re.fullmatch(r"[\w.\[\]-]{1,60}", label, re.A))])
    message = str(fields.get("message") or "")[:300]
    words = f"{fields.get('type')} {' '.join(labels)} {message}".lower()

    if status == 402 or _NO_CREDIT.search(words):
        return Failure(pb.OUTCOME_NO_ACCESS, f"out of credit ({origin})")
    if status == 429:
        return Failure(pb.OUTCOME_RATE_LIMITED, f"rate limited ({origin})", retry_after=_retry_after(headers))
    if status >= 500 or status in (408, 409):
        return Failure(pb.OUTCOME_FAILED, origin)
    if status == 413:
        return Failure(pb.OUTCOME_UNFIT, f"too long for the model ({origin})")
    if status in (401, 403):
        return Failure(pb.OUTCOME_NO_ACCESS, f"the key was not accepted ({origin})")
    if status not in (400, 422):
        return Failure(pb.OUTCOME_NO_ACCESS, f"unknown model or wrong base_url ({origin})")
    if "logprobs" in words:
        return NoLogprobs(pb.OUTCOME_UNFIT, f"gives no token probabilities ({origin})", message=message)
    for outcome, meaning, pattern in _BAD_REQUESTS:
        if pattern.search(words):
            return Failure(outcome, f"{meaning} ({origin})", message=message)
    return Failure(pb.OUTCOME_REJECTED, f"rejected the request ({origin})", message=message)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
