"""The guards on one text, as the services run them, with each finding traced to its place in that text."""

from collections.abc import Sequence

from secondtake import InvalidRequest
from secondtake.v1.inputs_pb2 import Document, Inputs
from secondtake_core.guards.entry import enter
from secondtake_core.guards.length import hold_to_limits
from secondtake_core.guards.policy import Policy
from secondtake_core.privacy.masker import Masker, find_in_all
from secondtake_core.text.spans import Span
from secondtake_generator.guards.answer import AnswerGuards
from secondtake_generator.guards.request import Marked, marks_in_request


def try_request(text: str, policy: Policy) -> list[Marked]:
    whole = Span(0, len(text), "")
    try:
        marks = [(finding, whole) for finding in hold_to_limits(Inputs(question=text), policy)]
    except InvalidRequest as error:
        return [(policy.finding("length", "", "question", error.problem), whole)]
    [spans] = find_in_all(policy.detector, [text]) if policy.is_on("pii") else [[]]
    marks += [(policy.finding("pii", span.kind, "question", ""), span) for span in spans]
    masker = Masker()
    masker.avoid([text])
    masked = masker.masked(text, spans)
    marks += [
        (finding, masked.in_original(span)) for finding, span in marks_in_request(masked.text, "question", policy)
    ]
    return sorted(marks, key=lambda mark: mark[1])


def try_answer(
    question: str, documents: Sequence[str], answer: str, templates: Sequence[str], policy: Policy
) -> list[Marked]:
    inputs = Inputs(question=question, documents=[Document(text=text) for text in documents if text.strip()])
    try:
        masker = enter(inputs, policy).masker
    except InvalidRequest as error:
        return [(policy.finding("length", "", error.field, error.problem), Span(0, len(answer), ""))]
    # A model would have seen placeholders, and written them.
    written = masker.with_known_values_masked(answer)
    marks = AnswerGuards(inputs, templates, policy).marks(written.text, "answer")
    return sorted(((finding, written.in_original(span)) for finding, span in marks), key=lambda mark: mark[1])
