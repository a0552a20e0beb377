"""From the takes of a run to what the caller gets."""

from collections.abc import Collection, Iterable

from secondtake.v1 import take_pb2 as pb
from secondtake.v1.inputs_pb2 import Document
from secondtake.v1.router_pb2 import SOURCE_MODEL, SOURCE_STATIC, AnswerResponse, SourceDocument
from secondtake_core.text.citations import citations
from secondtake_core.text.language import is_korean
from secondtake_core.usage import total_usage
from secondtake_router.run import Run

# For each verdict with no text of a model's: the task's own reply, then the English and the Korean default.
_FIXED_REPLIES = {
    pb.VERDICT_UNAVAILABLE: (
        "static_reply",
        "We cannot answer just now. Please try again in a moment.",
        "지금은 답변을 드릴 수 없습니다. 잠시 후 다시 시도해 주세요.",
    ),
    pb.VERDICT_ABSTAINED: (
        "abstain_reply",
        "We could not find a reliable answer to that.",
        "이 질문에 대해 믿을 만한 답을 찾지 못했습니다.",
    ),
    pb.VERDICT_BLOCKED: (
        "blocked_reply",
        "We cannot give an answer to this request.",
        "이 요청에는 답변을 드릴 수 없습니다.",
    ),
}


def full_response(run: Run, chosen: pb.Take) -> AnswerResponse:
    """The answer as it is stored."""
    for take in run.takes:
        take.chosen = take is chosen
        take.usage.CopyFrom(total_usage(take.attempts))
    withheld = chosen.verdict == pb.VERDICT_BELOW_THRESHOLD and run.task.abstain_below_threshold
    wrote = chosen.steps and chosen.verdict != pb.VERDICT_UNAVAILABLE
    response = AnswerResponse(
        request_id=run.request.request_id,
        verdict=pb.VERDICT_ABSTAINED if withheld else chosen.verdict,
        source=(run.source or SOURCE_MODEL) if wrote else SOURCE_STATIC,
        model=chosen.steps[-1].model if wrote else "",
        takes=run.takes,
        findings=[*run.admitted.entered.findings, *chosen.findings],
        usage=total_usage([*run.notes.rewrite_attempts, *(one for take in run.takes for one in take.attempts)]),
        task_version=run.version.hash,
        pick_reason=run.pick_reason,
    )
    if response.verdict in _FIXED_REPLIES:
        own, english, korean = _FIXED_REPLIES[response.verdict]
        response.text = getattr(run.task, own) or (korean if _in_korean(run) else english)
    else:
        response.text = chosen.steps[-1].output
        response.outputs.update({step.name: step.output for step in chosen.steps})
    # In JSON, [1] is a list.
    prose = [response.outputs.get(step.name, "") for step in run.task.steps if not step.schema_json]
    cited = {number for output in prose for citation in citations(output) for number in citation.numbers}
    response.sources.extend(_sources(run.inputs.documents, cited))
    return response


def for_caller(stored: AnswerResponse, run: Run) -> AnswerResponse:
    """Turns the stored answer, in place, into the reply, with the caller's own values back in it."""
    response, restored = without_prompts(stored), run.masker.restored
    response.request_id = run.given.request_id
    in_json = {step.name: bool(step.schema_json) for step in run.task.steps}
    for step in (step for take in response.takes for step in take.steps):
        step.output = restored(step.output, in_json[step.name])
    for name, output in list(response.outputs.items()):
        response.outputs[name] = restored(output, in_json[name])
    if response.outputs:
        response.text = response.outputs[run.task.steps[-1].name]
    cited = {source.number for source in response.sources if source.cited}
    response.ClearField("sources")
    response.sources.extend(sources_for_caller(run, cited))
    return response


def sources_for_caller(run: Run, cited: Collection[int] = ()) -> list[SourceDocument]:
    sources = _sources(run.shown, cited)
    # The id and the URL are the caller's keys to its own documents; a title may be shown to the user.
    for source, masked in zip(sources, run.inputs.documents, strict=True):
        source.title = run.masker.restored(masked.title)
    return sources


def _sources(documents: Iterable[Document], cited: Collection[int]) -> list[SourceDocument]:
    return [
        SourceDocument(number=number, id=one.id, title=one.title, url=one.url, cited=number in cited)
        for number, one in enumerate(documents, 1)
    ]


def without_text(response: AnswerResponse) -> AnswerResponse:
    """A copy with only the figures."""
    bare = AnswerResponse()
    bare.CopyFrom(response)
    bare.ClearField("text")
    bare.ClearField("outputs")
    for source in bare.sources:
        source.id = source.title = source.url = ""
    for prompt in (prompt for take in bare.takes for prompt in take.prompts):
        prompt.system = prompt.user = ""
    for step in (step for take in bare.takes for step in take.steps):
        step.instruction = step.output = ""
    for finding in (*bare.findings, *(finding for take in bare.takes for finding in take.findings)):
        finding.detail = ""
    return bare


def without_prompts(stored: AnswerResponse) -> AnswerResponse:
    """Strips, in place, the prompts and any text that must not be shown."""
    for take in stored.takes:
        take.ClearField("prompts")
        take.ClearField("stages")
        for step in take.steps:
            step.ClearField("instruction")
            if take.verdict == pb.VERDICT_BLOCKED:
                step.ClearField("output")
    return stored


def _in_korean(run: Run) -> bool:
    """By the question. Without one, by the variables' text or else the task's own prompt."""
    if run.inputs.question.strip():
        return is_korean(run.inputs.question)
    step = run.task.steps[-1]
    return is_korean(run.inputs.variables_json) or is_korean(f"{step.system} {step.prompt}")
