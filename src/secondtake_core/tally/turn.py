"""What one record counts as, by itself."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from secondtake.v1 import take_pb2 as pb
from secondtake.v1.attempt_pb2 import OUTCOME_CANCELLED, OUTCOME_OK, Usage
from secondtake.v1.task_pb2 import Task
from secondtake_core.criteria import FAITHFULNESS, RELEVANCE
from secondtake_core.names import SOURCES, VERDICTS
from secondtake_core.store.record import Record
from secondtake_core.text.asking import is_courtesy
from secondtake_core.usage import SIMULATED, total_usage
from secondtake_core.wording import REASONS

_LONGEST_QUESTION = 300
_NO_TURN = {"cancelled": "cut", "rejected": "refused"}

# Before the name of an amount, and of a time in seconds, among a total's marks.
SUM, TOOK = "+", "took:"


def reasons_in(marks: set[str]) -> set[str]:
    # "No, not that" has no answer of its own: the turn that it rejects is the failure.
    return set() if "rejection" in marks or "turn" not in marks else marks & REASONS.keys()


@dataclass
class Turn:
    """A row of `turns`."""

    id: int
    hour: int
    task: str
    version: str
    marks: set[str]
    question: str
    relevance: float | None
    faithfulness: float | None
    seconds: float
    cost_usd: float | None
    start_time: float
    request_id: str
    query: str
    setting: str
    caller: str
    session_id: str | None
    user_hash: str | None
    session: int | None = None
    place: int | None = None
    idle_at: float | None = None

    @property
    def end_time(self) -> float:
        return self.start_time + self.seconds

    @property
    def is_followed(self) -> bool:
        """Whether the same person's next turn could be known as theirs."""
        return bool(self.session_id or self.user_hash)


def turn_of(record: Record, task: Task, zone: ZoneInfo) -> tuple[Turn, dict[str, float]]:
    """The turn, and the amounts that it adds to the totals."""
    row, notes = record.row, record.notes
    # What is cut, or only finishes an earlier run's work, is paid for and is no answer of its own.
    is_turn = row["ending"] == "answered" and not notes.resumed
    scores = {score.criterion: score.value for score in record.chosen.scores} if is_turn else {}
    marks = _answer_marks(record, task) if is_turn else {_NO_TURN.get(row["ending"], "extra")}
    marks |= {name for name in (RELEVANCE, FAITHFULNESS) if name in scores}
    marks |= {f"breaker:{name}" for take in record.response.takes for name in take.open_breakers}
    if any(take.attempts or take.open_breakers for take in record.response.takes):
        marks.add("called")
    if row["cost_usd"] is None:
        marks.add("unpriced")
    began = datetime.fromtimestamp(row["start_time"], zone).replace(minute=0, second=0, microsecond=0)
    question, query = record.request.question, notes.retrieved.query
    turn = Turn(
        **{name: row[name] for name in ("id", "task", "version", "seconds", "cost_usd", "start_time", "request_id")},
        hour=int(began.timestamp()),
        marks={"_".join(mark.split()) for mark in marks},
        question=_line(question),
        query=_line(query) if query != question and record.request.history else "",
        relevance=scores.get(RELEVANCE),
        faithfulness=scores.get(FAITHFULNESS),
        setting=notes.setting,
        caller=row["caller"],
        session_id=row["session_id"],
        user_hash=row["user_hash"],
    )
    amounts = {
        RELEVANCE: turn.relevance,
        FAITHFULNESS: turn.faithfulness,
        "input_tokens": row["input_tokens"],
        "output_tokens": row["output_tokens"],
        "cost": row["cost_usd"],
        "writing_cost": notes.writing.cost_usd,
        "judging_cost": notes.judging.cost_usd,
        "retake_gain": _gain(record) if "compared" in marks else None,
        "retake_cost": _retake_usage(record).cost_usd if "retaken" in marks else None,
    }
    sums = {SUM + name: amount for name, amount in amounts.items() if amount}
    return turn, sums | ({f"{TOOK}{max(turn.seconds, 0.001):.2g}": 1} if is_turn else {})


def _answer_marks(record: Record, task: Task) -> set[str]:
    answer, chosen, takes = record.response, record.chosen, record.response.takes
    attempts = [*record.notes.rewrite_attempts, *(attempt for take in takes for attempt in take.attempts)]
    retaken = len(takes) == 2
    verdict = VERDICTS[answer.verdict]
    abstains = task.HasField("retrieval") or task.require_documents or task.abstain_below_threshold or answer.sources
    # No document answers "thank you".
    courtesy = is_courtesy(record.request.question)
    holds = {
        "judged": chosen.verdict in (pb.VERDICT_PASSED, pb.VERDICT_BELOW_THRESHOLD),
        "written": SOURCES[answer.source] == "model",
        "retaken": retaken,
        "retake_won": retaken and chosen.label == "B",
        "retake_saved": retaken and takes[0].verdict != pb.VERDICT_PASSED == chosen.verdict,
        "compared": retaken and takes[0].HasField("weighted_score") and chosen.HasField("weighted_score"),
        verdict: not (courtesy and verdict == "abstained"),
        "courtesy": courtesy,
        "can_abstain": bool(abstains) and not courtesy and verdict not in ("blocked", "unavailable"),
        "attempt_failed": any(attempt.outcome not in (OUTCOME_OK, OUTCOME_CANCELLED) for attempt in attempts),
        "unfaithful": any(one.criterion == FAITHFULNESS and one.value < one.threshold for one in chosen.scores),
        "sourced": bool(answer.sources),
        "asked_back": answer.text.endswith(("?", "？")),
        "simulated": answer.model.startswith(SIMULATED),
        f"model:{answer.model}": bool(answer.model),
    }
    marks = {"turn", f"rung:{SOURCES[answer.source]}"}
    return marks | {f"finding:{one.guard}" for one in record.findings} | {mark for mark, held in holds.items() if held}


def _gain(record: Record) -> float:
    return record.chosen.weighted_score - record.response.takes[0].weighted_score


def _retake_usage(record: Record) -> Usage:
    """Take B's, and that of scoring take A again beside it."""
    a, b = record.response.takes
    b_began = min((attempt.start_time for attempt in b.attempts), default=float("inf"))
    return total_usage([*b.attempts, *(attempt for attempt in a.attempts if attempt.start_time > b_began)])


def _line(text: str) -> str:
    # PostgreSQL's text cannot hold a NUL.
    return " ".join(text[: 2 * _LONGEST_QUESTION].replace("\0", " ").split())[:_LONGEST_QUESTION]
