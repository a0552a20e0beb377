"""What turns say about each other, and how a session went. No I/O."""

from collections.abc import Iterable, Sequence

from secondtake.v1 import feedback_pb2 as pb
from secondtake_core.tally.turn import Turn
from secondtake_core.text.asking import asked, goes_deeper, rejects, repeats, rewords

# A program that sends one user id all day would otherwise be one endless session.
_MOST_TURNS = 100
# Too soon to have read the answer and thought of a new question.
_IMMEDIATE_SECONDS = 10
_REPEAT_SECONDS = 86_400

_BY_FEEDBACK: dict[int, set[str]] = {
    pb.FEEDBACK_KIND_UP: {"thumbs_up", "rated"},
    pb.FEEDBACK_KIND_DOWN: {"thumbs_down", "rated"},
    pb.FEEDBACK_KIND_HANDOFF: {"handed_off"},
    pb.FEEDBACK_KIND_SOURCE_CLICKED: {"source_clicked"},
    pb.FEEDBACK_KIND_ABANDONED: {"gave_up"},
}
_ASKED_AGAIN = {"repeated", "reasked", "rejected"}
_NO_ANSWER = {"abstained", "blocked", "unavailable"}
_FAILURES = {*_NO_ANSWER, *_ASKED_AGAIN, "below_threshold", "thumbs_down", "handed_off", "gave_up"}


def mark_feedback(turn: Turn, kinds: Iterable[int]) -> None:
    turn.marks = turn.marks.difference(*_BY_FEEDBACK.values()).union(*(_BY_FEEDBACK[kind] for kind in kinds))


def follow_on(turn: Turn, earlier: Sequence[Turn], idle_seconds: float) -> None:
    """Puts a new turn in its session, and marks the same person's `earlier` turns (newest first) by what it says."""
    same_session = (one for one in earlier if (one.session_id, one.user_hash) == (turn.session_id, turn.user_hash))
    last = next(same_session, None)
    if last and (turn.start_time - last.end_time >= idle_seconds or last.place == _MOST_TURNS):
        last = None
    turn.session, turn.place = (last.session, (last.place or 0) + 1) if last else (turn.id, 1)
    # A backend's retry after an outage is not the user's doing, nor is a question sent before the answer came.
    seen = [one for one in earlier if one.request_id != turn.request_id and one.end_time <= turn.start_time]
    if last and last in seen and rejects(turn.question, "asked_back" in last.marks):
        last.marks.add("rejected")
        turn.marks.add("rejection")
        return
    if not (seen and turn.question) or "courtesy" in turn.marks:
        return
    question = asked(turn.query or turn.question)
    recent = [one for one in seen if turn.start_time - one.end_time < _REPEAT_SECONDS and one.setting == turn.setting]
    same = [
        one
        for one in recent
        if not one.marks & {"rejection", "courtesy"} and repeats(question, asked(one.query or one.question))
    ]
    for one in same:
        one.marks.add("repeated")
    if len(same) >= 2:
        turn.marks.add("asked_thrice")
    if last and last in seen:
        before = asked(last.query or last.question)
        hasty = turn.start_time - last.end_time < _IMMEDIATE_SECONDS
        if hasty and last in recent and (last in same or rewords(question, before)):
            last.marks.add("reasked")
        elif not same and not last.marks & _FAILURES and goes_deeper(turn.question, question, before):
            last.marks.add("followed_up")


def mark_session(turns: Sequence[Turn], now: float, idle_seconds: float) -> None:
    """Marks the turns that failed, and puts the session's own marks on its last turn."""
    for turn in turns:
        turn.marks = {mark for mark in turn.marks if not mark.startswith("session") and mark != "failed"}
        turn.marks |= {"failed"} if turn.marks & _FAILURES else set()
        turn.idle_at = None
    last, anywhere = turns[-1], set[str]().union(*(turn.marks for turn in turns))
    ended = last.is_followed and now >= last.end_time + idle_seconds
    if last.is_followed and not ended:
        last.idle_at = last.end_time + idle_seconds
    thumbs = ["thumbs_up" in turn.marks for turn in turns if "rated" in turn.marks]
    handed_off, readable = "handed_off" in anywhere, last.is_followed and any(turn.question for turn in turns)
    # A closing "thank you" has no answer to go by.
    final = next((turn for turn in reversed(turns) if "courtesy" not in turn.marks), last)
    left_unhappy = ended and "failed" in final.marks and not handed_off and "thumbs_up" not in last.marks
    holds = {
        "session": True,
        "session_answered": not final.marks & _NO_ANSWER,
        "session_thumbs_up": thumbs[-1:] == [True],
        "session_handed_off": handed_off,
        "session_not_handed_off": not handed_off,
        "session_readable": readable,
        "session_not_asked_again": readable and not anywhere & _ASKED_AGAIN,
        "session_followed": last.is_followed or "gave_up" in last.marks,
        "session_abandoned": left_unhappy or "gave_up" in last.marks,
        "session_ended_well": ended and "failed" not in final.marks | last.marks and not handed_off,
    }
    last.marks |= {mark for mark, held in holds.items() if held}
