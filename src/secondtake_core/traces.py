"""A record as one tree of spans. It is worked out when it is read, so that nothing is stored twice."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from secondtake.v1.attempt_pb2 import OUTCOME_OK, Attempt
from secondtake.v1.stage_pb2 import Stage
from secondtake.v1.take_pb2 import FinalPrompt, Finding, Score, Take
from secondtake.v1.trace_pb2 import Fact, Span
from secondtake_core import stages
from secondtake_core.inputs import inputs_of, leave_out_dropped
from secondtake_core.names import ACTIONS, METHODS, OUTCOMES, SOURCES, VERDICTS
from secondtake_core.store.record import Record
from secondtake_core.text.fences import fence_documents
from secondtake_core.usage import total_usage

SYSTEM_PROMPT, USER_PROMPT, INPUT, OUTPUT = "system prompt", "user prompt", "input", "output"
_IN_THE_GENERATOR = (stages.REQUEST_GUARDS, stages.ANSWER_GUARDS, stages.REWRITE, stages.RERANK)


def tree_of(record: Record) -> Span:
    row, request, answer, notes = record.row, record.request, record.response, record.notes
    root = Span(name=f"answer {row['task']}", kind="answer", service="router", start_time=row["start_time"])
    root.seconds, root.error = row["seconds"], _problem(record)
    root.usage.CopyFrom(answer.usage)
    root.facts.extend(
        _facts(
            {
                "request id": row["request_id"],
                "verdict": VERDICTS[answer.verdict] if row["ending"] == "answered" else row["ending"],
                "source": SOURCES[answer.source],
                "model": answer.model,
                "task": row["task"],
                "task version": row["version"],
                "index version": notes.retrieved.index_version or request.index_version,
                "session id": request.session_id,
                "caller": row["caller"],
                "purpose": row["purpose"],
            }
        )
    )
    filters = ", ".join(f"{name}={value}" for name, value in sorted(request.filters.items()))
    texts = {INPUT: request.question, "variables": request.variables_json, "filters": filters}
    root.texts.extend(_facts(texts | {OUTPUT: answer.text if row["ending"] == "answered" else ""}))
    children = [*_callers_spans(request.stages, root.start_time), *(_own_span(one, record) for one in notes.stages)]
    children += [_take_span(take, record) for take in answer.takes if take.stages or take.attempts]
    if answer.pick_reason:
        facts = _facts({"take": record.chosen.label, "reason": answer.pick_reason})
        children.append(Span(name="pick", kind="pick", service="router", start_time=_end(children), facts=facts))
    root.children.extend(_in_order(children))
    return root


def walk(span: Span, depth: int = 0) -> Iterator[tuple[int, Span]]:
    yield depth, span
    for child in span.children:
        yield from walk(child, depth + 1)


def _problem(record: Record) -> str:
    if record.row["ending"] != "answered":
        return {"cancelled": "the caller left", "lost": "another router answered first"}.get(
            record.row["ending"], "a provider rejected the request"
        )
    return (record.chosen.problem or "no model answered") if VERDICTS[record.response.verdict] == "unavailable" else ""


def _stage_span(stage: Stage, service: str, findings: Iterable[Finding] = ()) -> Span:
    span = Span(name=stage.name, kind="stage", service=service, start_time=stage.start_time, seconds=stage.seconds)
    span.error = stage.error
    span.hits.extend(stage.hits)
    span.texts.extend(_facts({INPUT: stage.input, OUTPUT: stage.output}))
    if stage.hits or (stage.name == stages.SEARCH and not stage.error):
        span.facts.extend(_facts({"found": str(len(stage.hits)), "kept": str(sum(hit.kept for hit in stage.hits))}))
    for finding in findings:
        span.facts.add(name=finding.guard, value=ACTIONS[finding.action])
        span.texts.extend(_facts({finding.guard: finding.detail}))
    return span


def _callers_spans(given: Sequence[Stage], before: float) -> Iterator[Span]:
    for stage in reversed(given):
        span = _stage_span(stage, "caller")
        before = span.start_time = stage.start_time or before - stage.seconds
        yield span


def _own_span(stage: Stage, record: Record) -> Span:
    answer, findings = record.response, []
    if stage.name == stages.MASK:
        findings = [one for one in answer.findings if one.guard in ("pii", "length")]
    elif stage.name == stages.REQUEST_GUARDS and not any(take.stages for take in answer.takes):
        findings = list(record.chosen.findings)
    span = _stage_span(stage, "generator" if stage.name in _IN_THE_GENERATOR else "router", findings)
    if stage.name == stages.CACHE:
        span.facts.add(name="result", value="hit" if SOURCES[answer.source] == "cache" else "miss")
    elif stage.name == stages.REWRITE:
        _add_attempts(span, record.notes.rewrite_attempts)
    return span


def _take_span(take: Take, record: Record) -> Span:
    children = _guard_spans(take) + [_step_span(prompt, take, record) for prompt in take.prompts]
    judging = [stage for stage in take.stages if stage.name == stages.JUDGE]
    # A take from the cache has its scores from another request.
    scores = {score.criterion: score for score in take.scores} if judging else {}
    for name in dict.fromkeys([*scores, *(one.criterion for one in take.attempts if one.criterion)]):
        children.append(_score_span(name, scores.get(name), take, judging))
    span = _around([*take.stages, *take.attempts], f"take {take.label}", "take", "router")
    span.error = take.problem
    span.usage.CopyFrom(take.usage)
    if judging or SOURCES[record.response.source] in ("model", "static"):
        weighted = f"{take.weighted_score:.2f}" if take.HasField("weighted_score") else ""
        facts = {"verdict": VERDICTS[take.verdict], "weighted score": weighted, "chosen": "yes" if take.chosen else ""}
        span.facts.extend(_facts(facts))
    span.facts.extend(_facts({"open breakers": ", ".join(take.open_breakers)}))
    span.children.extend(_in_order(children))
    return span


def _guard_spans(take: Take) -> list[Span]:
    fields = iter(f"steps.{step.name}" for step in take.steps)
    spans = []
    for stage in take.stages:
        if stage.name == stages.REQUEST_GUARDS:
            findings = [one for one in take.findings if one.field and not one.field.startswith("steps.")]
            spans.append(_stage_span(stage, "generator", findings))
        elif stage.name == stages.ANSWER_GUARDS:
            field = next(fields, "")
            spans.append(_stage_span(stage, "generator", [one for one in take.findings if one.field == field]))
    return spans


def _step_span(prompt: FinalPrompt, take: Take, record: Record) -> Span:
    attempts = [attempt for attempt in take.attempts if attempt.step == prompt.step]
    span = _around(attempts or take.stages, f"step {prompt.step}", "step", "generator")
    _add_attempts(span, attempts)
    inputs = inputs_of(record.request)
    # A task that stores no text has no inputs.
    if inputs.ByteSize():
        leave_out_dropped(inputs, take)
    turns = [Fact(name=f"earlier {turn.role} turn", value=turn.text) for turn in inputs.history if turn.text.strip()]
    user = "\n\n".join(filter(None, [*fence_documents(inputs.documents), prompt.user]))
    span.texts.extend([*_facts({SYSTEM_PROMPT: prompt.system}), *turns, *_facts({USER_PROMPT: user})])
    written = next((step for step in take.steps if step.name == prompt.step), None)
    # After an outage the take's text may be the cache's.
    if written and any(attempt.outcome == OUTCOME_OK for attempt in attempts):
        span.facts.add(name="model", value=written.model)
        span.texts.extend(_facts({OUTPUT: written.output}))
    else:
        span.error = take.problem or "no output"
    return span


def _score_span(criterion: str, score: Score | None, take: Take, judging: Sequence[Stage]) -> Span:
    attempts = [attempt for attempt in take.attempts if attempt.criterion == criterion]
    span = _around(attempts or judging, f"score {criterion}", "score", "judge")
    _add_attempts(span, attempts)
    if score is None:
        span.error = "no score"
        return span
    replaced = [f"{one.value:g} by {one.model}" for one in take.replaced_scores if one.criterion == criterion]
    facts = {"value": f"{score.value:g}", "threshold": f"{score.threshold:g}", "method": METHODS[score.method]}
    span.facts.extend(_facts(facts | {"model": score.model, "replaces": ", ".join(replaced)}))
    return span


def _add_attempts(span: Span, attempts: Sequence[Attempt]) -> None:
    for attempt in attempts:
        # Begun while another model's was still in flight.
        kind = "hedge" if any(_overtakes(attempt, other) for other in attempts) else "attempt"
        facts = {"model": attempt.model, "model name": attempt.model_name, "outcome": OUTCOMES[attempt.outcome]}
        child = span.children.add(name=f"{kind} {attempt.model_name}", kind=kind, service=span.service)
        child.MergeFrom(Span(start_time=attempt.start_time, seconds=attempt.seconds, error=attempt.error))
        child.MergeFrom(Span(usage=attempt.usage, facts=_facts(facts)))
    if attempts:
        span.usage.CopyFrom(total_usage(attempts))


def _overtakes(attempt: Attempt, other: Attempt) -> bool:
    return other.model_name != attempt.model_name and 0 < attempt.start_time - other.start_time < other.seconds


def _around(parts: Sequence[Stage | Attempt], name: str, kind: str, service: str) -> Span:
    timed = [part for part in parts if part.start_time]
    start = min((part.start_time for part in timed), default=0.0)
    return Span(name=name, kind=kind, service=service, start_time=start, seconds=_end(timed) - start)


def _end(parts: Sequence[Stage | Attempt | Span]) -> float:
    return max((part.start_time + part.seconds for part in parts), default=0.0)


def _in_order(spans: list[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: span.start_time)


def _facts(values: Mapping[str, str]) -> list[Fact]:
    return [Fact(name=name, value=value) for name, value in values.items() if value]
