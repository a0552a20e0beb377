"""Every figure, defined once, from the totals' marks and amounts. No I/O."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from secondtake.v1.console_pb2 import Figure
from secondtake_core.tally.turn import SUM, TOOK

Sums = Counter[str]
_Compute = Callable[[Sums], float | None]

_HEALTHY_ABSTENTION = (0.05, 0.15)
_FEWEST_FOR_A_WARNING = 10


@dataclass(frozen=True)
class _Definition:
    key: str
    label: str
    meaning: str
    unit: str
    compute: _Compute
    mark: str
    order: str = "newest"


def _ratio(part: str, whole: str) -> _Compute:
    return lambda sums: sums[part] / sums[whole] if sums[whole] else None


def _count(key: str, label: str, mark: str, meaning: str) -> _Definition:
    return _Definition(key, label, meaning, "count", lambda sums: sums[mark], mark)


def _share(key: str, label: str, mark: str, whole: str, meaning: str) -> _Definition:
    return _Definition(key, label, meaning, "share", _ratio(mark, whole), mark)


def _score(name: str, meaning: str) -> _Definition:
    return _Definition(name, name.capitalize(), meaning, "score", _ratio(SUM + name, name), name, name)


def _cost(key: str, label: str, amount: str, meaning: str, mark: str = "") -> _Definition:
    def compute(sums: Sums) -> float | None:
        return None if sums["unpriced"] else sums[SUM + amount]

    return _Definition(key, label, meaning, "usd", compute, mark, "dearest")


def _tokens(name: str, label: str) -> _Definition:
    meaning = "Of every provider call, also for answers that were cut."
    return _Definition(name, label, meaning, "count", lambda sums: sums[SUM + name], "", "dearest")


def _percentile(which: int) -> _Definition:
    def compute(sums: Sums) -> float | None:
        rank = math.ceil(sums["turn"] * which / 100)
        for seconds, count in sorted((float(name), sums[TOOK + name]) for name in _named(sums, TOOK)):
            if (rank := rank - count) <= 0:
                return seconds
        return None

    meaning = f"The time within which {which}% of turns were answered, to two significant digits."
    return _Definition(f"p{which}", f"p{which}", meaning, "seconds", compute, "turn", "slowest")


def _abstention(sums: Sums) -> float | None:
    return _ratio("abstained", "can_abstain" if sums["can_abstain"] else "turn")(sums)


_SERVICE = [
    _count("sessions", "Sessions", "session", "One person's turns at a task, until they go idle. Counted at the last."),
    _count("turns", "Turns", "turn", "Replies given to live requests, of any verdict. A repeated request id counts once."),
    _share("abandonment", "Abandonment", "session_abandoned", "session_followed", "Sessions that were reported abandoned, or went idle after a failed answer with no hand-off; of those that can be followed."),
    _share("handoffs", "Hand-offs", "session_handed_off", "session", "Sessions that were handed to a person."),
    _share("resolution.answered", "Answered", "session_answered", "session", "Sessions whose last turn got a model's text. Invented answers count too."),
    _share("resolution.thumbs_up", "Thumbs up", "session_thumbs_up", "session", "Sessions whose last thumb was up, of all. Few people press one."),
    _share("resolution.not_handed_off", "Not handed off", "session_not_handed_off", "session", "Sessions with no hand-off. People who gave up count too."),
    _share("resolution.not_asked_again", "Not asked again", "session_not_asked_again", "session_readable", "Sessions with no answer that was rejected or asked for again within a day; of those that can be followed and read."),
    _count("signs.repeated", "Repeated", "repeated", "Answers whose question came again, in any words, within a day."),
    _count("signs.reasked", "Re-asked at once", "reasked", "Answers followed within 10 s by the same question or a rewording."),
    _count("signs.rejected", "Rejected", "rejected", "Answers followed by a short rejection."),
    _count("signs.followed_up", "Deeper follow-ups", "followed_up", "Good answers followed by a question that builds on them."),
    _count("signs.source_clicked", "Sources opened", "source_clicked", "Answers of which a source was opened."),
    _count("signs.ended_well", "Ended well", "session_ended_well", "Sessions that went idle after a good answer."),
]  # fmt: skip
_QUALITY = [
    _score("relevance", "The mean of the chosen takes' scores."),
    _score("faithfulness", "The mean of the chosen takes' scores."),
    _share("pass_rate", "Pass rate", "passed", "judged", "Answers that passed, of those that passed or fell below a threshold."),
    _Definition("abstention", "Abstention", "Turns that abstained, of those that could. 5-15% is healthy.", "share", _abstention, "abstained"),
    _share("satisfaction", "Satisfaction", "thumbs_up", "rated", "Thumbs up, of all thumbs."),
    _share("response_rate", "Response rate", "rated", "turn", "Turns that got a thumb."),
    _count("failed", "Failed", "failed", "Turns with a bad verdict, bad feedback or a bad sign."),
    _share("retake_rate", "Retake rate", "retaken", "written", "Answers with a second take, of those that a model was asked for."),
    _count("retakes.saved", "Saved by a retake", "retake_saved", "Answers that passed only at the second take."),
    _Definition("retakes.gain", "Retake gain", "The mean rise of the weighted score, from take A to the chosen take.", "score", _ratio(SUM + "retake_gain", "compared"), "compared"),
    _cost("retakes.cost_usd", "Retake cost", "retake_cost", "Of writing and judging second takes.", "retaken"),
]  # fmt: skip
_RUNGS = {
    "model": "A model",
    "cache": "The cache",
    "stale": "An expired answer",
    "similar": "A similar question",
    "static": "A fixed reply, with no model",
}
_SYSTEM = [
    *map(_percentile, (50, 95, 99)),
    _share("errors", "Errors", "unavailable", "turn", "Turns that were unavailable: no model and no cache answered."),
    _share("failed_attempts", "With a failed attempt", "attempt_failed", "turn", "Turns in which a provider call failed, noticed or not."),
    _count("cut", "Cut", "cut", "Requests whose caller left first. They are paid for, and are no turns."),
    _share("cache_hits", "Cache hits", "rung:cache", "turn", "Turns answered from a fresh cache entry."),
    _tokens("input_tokens", "Tokens in"),
    _tokens("output_tokens", "Tokens out"),
    _cost("cost_usd", "Cost", "cost", "Of every provider call. Unknown if a model has no price."),
    _cost("writing_cost_usd", "Cost of writing", "writing_cost", "Of rewrites and takes."),
    _cost("judging_cost_usd", "Cost of judging", "judging_cost", "Of scores and rubrics."),
    *(_share(f"rungs.{rung}", label, f"rung:{rung}", "turn", f"Turns whose `source` is {rung}.") for rung, label in _RUNGS.items()),
]  # fmt: skip


def figures_of(sums: Sums, breakers: Mapping[str, bool]) -> Iterator[Figure]:
    findings = [
        _count(f"findings.{guard}", guard, f"finding:{guard}", "Turns with a finding, in the request or either take.")
        for guard in _named(sums, "finding:")
    ]
    models = [
        _share(f"models.{model}", model, f"model:{model}", "turn", "Turns whose text this model wrote.")
        for model in _named(sums, "model:")
    ]
    states = [_breaker(name, is_open) for name, is_open in breakers.items()]
    for layer, definitions in (
        ("Service", _SERVICE),
        ("Quality", _QUALITY + findings),
        ("System", _SYSTEM + models + states),
    ):
        for one in definitions:
            value = one.compute(sums)
            yield Figure(
                key=one.key,
                # Sums of floats differ in their last digits with the order of adding.
                value=None if value is None else round(value, 9),
                unit=one.unit,
                layer=layer,
                label=one.label,
                meaning=one.meaning,
                mark=one.mark,
                order=one.order,
                warning=_warning(one.key, value, sums),
            )


def _breaker(name: str, is_open: bool) -> _Definition:
    meaning = "The breaker, as the latest answer that needed a model found it."
    return _Definition(f"breakers.{name}", name, meaning, "state", lambda _: is_open, f"breaker:{name}")


def _warning(key: str, value: float | None, sums: Sums) -> str:
    if key == "cost_usd" and sums["unpriced"]:
        return "A model has no `price` in the config."
    if key.startswith("breakers.") and value:
        return "This model is being skipped."
    if key != "abstention" or value is None or sums["can_abstain"] < _FEWEST_FOR_A_WARNING:
        return ""
    if value < _HEALTHY_ABSTENTION[0]:
        return "Under 5%: the model may be inventing what the documents lack."
    return "Over 15%: the search may be missing documents, or there are none." if value > _HEALTHY_ABSTENTION[1] else ""


def _named(sums: Sums, prefix: str) -> list[str]:
    return sorted(name.removeprefix(prefix) for name in sums if name.startswith(prefix))
