"""The `injection` and `abuse` guards, over a request that is already masked."""

from collections.abc import Iterator

import msgspec

from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.take_pb2 import ACTION_BLOCK, ACTION_DROP, ACTION_MASK, VERDICT_BLOCKED, Finding, Take
from secondtake_core.guards.policy import Policy
from secondtake_core.inputs import leave_out_dropped, variables_of
from secondtake_core.privacy.variables import leaves, with_leaves
from secondtake_core.text.spans import Rewritten, Span
from secondtake_generator.guards.abuse import find_abuse
from secondtake_generator.guards.injection import find_injection

Marked = tuple[Finding, Span]


def marks_in_request(text: str, field: str, policy: Policy) -> Iterator[Marked]:
    if policy.is_on("injection") and (span := find_injection(text, policy.detector.not_public)):
        yield policy.finding("injection", span.kind, field, f"{field} holds an instruction aimed at the model."), span
    # What a document says is not the user's manner.
    if policy.is_on("request_abuse") and not field.startswith("documents"):
        for span in policy.detector.not_public(text, list(find_abuse(text))):
            yield policy.finding("request_abuse", "", field, f"{field} holds abusive language."), span


def guard_request(inputs: Inputs, policy: Policy) -> Take:
    """The start of a take: its findings, and its verdict if it is blocked. Changes `inputs` to what a model may see."""
    take = Take()

    def guarded(text: str, field: str, dropped: list[int] | None = None, index: int = 0) -> str:
        marks = list(marks_in_request(text, field, policy))
        for finding in {finding.guard: finding for finding, _ in marks}.values():
            take.findings.append(finding)
            if finding.action == ACTION_BLOCK and dropped is None:
                take.verdict = VERDICT_BLOCKED
            elif finding.action == ACTION_BLOCK and dropped is not None:
                # Or one blocked turn, which the chat window sends again, would end the conversation.
                take.findings[-1].action = ACTION_DROP
                dropped.append(index)
        masks = [(span.start, span.end, "***") for finding, span in marks if finding.action == ACTION_MASK]
        return Rewritten(text, masks).text if masks else text

    inputs.question = guarded(inputs.question, "question")
    variables = variables_of(inputs)
    if texts := [text.replace("\0", "") for text, _ in leaves(variables)]:
        # As one text, since thousands of short ones would cost far more.
        cleaned = guarded("\0".join(texts), "variables_json").split("\0")
        if cleaned != texts:
            inputs.variables_json = msgspec.json.encode(with_leaves(variables, iter(cleaned).__next__)).decode()
    turns: list[int] = []
    for index, turn in enumerate(inputs.history):
        turn.text = guarded(turn.text, f"history[{index}]", turns, index)
    documents: list[int] = []
    for index, document in enumerate(inputs.documents):
        guarded(f"{document.title}\n{document.text}", f"documents[{index}]", documents, index)
    take.dropped_turns.extend(dict.fromkeys(turns))
    take.dropped_documents.extend(documents)
    leave_out_dropped(inputs, take)
    return take
