"""The guards over what a step wrote."""

from collections.abc import Iterator, Sequence

from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.take_pb2 import ACTION_BLOCK, ACTION_MASK, Finding
from secondtake_core.guards.entry import someone_elses
from secondtake_core.guards.policy import Policy
from secondtake_core.inputs import variables_of
from secondtake_core.privacy.placeholders import kind_of, placeholders
from secondtake_core.templates import printed_json
from secondtake_core.text.citations import citations
from secondtake_core.text.spans import Rewritten, Span, without_overlaps
from secondtake_generator.guards.abuse import find_abuse
from secondtake_generator.guards.numbers import Sources, unsupported_figures
from secondtake_generator.guards.request import Marked

_MOST_FINDINGS_OF_A_GUARD = 10


class AnswerGuards:
    def __init__(self, inputs: Inputs, templates: Sequence[str], policy: Policy) -> None:
        """`inputs` are as the model saw them. What the task's own `templates` say counts as an input too."""
        self._policy = policy
        self._inputs = inputs
        self._texts = [inputs.question, *templates, *(turn.text for turn in inputs.history)]
        self._texts += [f"{one.title}\n{one.text}" for one in inputs.documents]
        if inputs.variables_json:
            self._texts.append(printed_json(variables_of(inputs)).replace("\\n", "\n"))
        self._sources = Sources(self._texts)
        self.blocks_figures = policy.action("number") == ACTION_BLOCK
        self.withheld = someone_elses(inputs, policy)

    def guarded(self, output: str, field: str, is_json: bool) -> tuple[str, list[Finding]]:
        """The output as it may be kept, and what was found in it."""
        marks = list(self.marks(output, field, is_json))
        findings: dict[str, dict[str, Finding]] = {}
        for finding, _ in marks:
            findings.setdefault(finding.guard, {}).setdefault(finding.detail, finding)
        masked = masks_for(output, marks)
        if is_json:
            # A bare number's replacement has to be a string.
            masked = [span._replace(kind=f'"{span.kind}"') if _is_bare(output, span) else span for span in masked]
        kept = [
            one for of_a_guard in findings.values() for one in list(of_a_guard.values())[:_MOST_FINDINGS_OF_A_GUARD]
        ]
        return Rewritten(output, masked).text, kept

    def marks(self, output: str, field: str, is_json: bool = False, figures: bool = True) -> Iterator[Marked]:
        policy, documents = self._policy, self._inputs.documents
        personal = policy.detector.find(output, names=False)
        if policy.is_on("pii_leak"):
            yield from self._leaks(output, field, personal)
        if policy.is_on("abuse"):
            for span in policy.detector.not_public(output, list(find_abuse(output))):
                yield policy.finding("abuse", "", field, "The reply used abusive language."), span
        if policy.is_on("citation") and documents and not is_json:
            shown = {number for number, document in enumerate(documents, 1) if document.text}
            for citation in citations(output):
                if wrong := citation.numbers - shown:
                    detail = f"The reply cited document {max(wrong)}, which is not among those given."
                    yield policy.finding("citation", "", field, detail), Span(citation.start, citation.end, "")
        # Figures that are read off a picture are in no text.
        if figures and policy.is_on("number") and (policy.names("number") or (documents and not self._inputs.images)):
            # Those of a personal value are the other guard's, and must not be quoted.
            rest = Rewritten(output, [(one.start, one.end, " " * (one.end - one.start)) for one in personal]).text
            for span in policy.detector.not_public(output, list(unsupported_figures(rest, self._sources))):
                written = output[span.start : span.end]
                figure = "a long number" if written.isdigit() and len(written) > 6 else written
                yield (
                    policy.finding("number", span.kind, field, f"The reply gave {figure}, which is in no input."),
                    span,
                )

    def _leaks(self, output: str, field: str, personal: Sequence[Span]) -> Iterator[Marked]:
        # Names are left out: a model may well know who wrote Hamlet.
        for span in personal:
            if not any(output[span.start : span.end] in text for text in self._texts):
                detail = f"The reply gave a personal value ({span.kind.replace('_', ' ')}) that is in no input."
                yield self._policy.finding("pii_leak", span.kind, field, detail), span
        for match, label in placeholders(output) if self.withheld else ():
            if label in self.withheld:
                detail = f"The reply repeated [{label}], which a document holds about someone else."
                yield self._policy.finding("pii_leak", kind_of(label), field, detail), Span(*match.span(), "")


def masks_for(output: str, marks: Sequence[Marked]) -> list[Span]:
    """The places to replace, each with its replacement for a kind. A blocked take loses its personal values too."""
    return without_overlaps(
        span._replace(kind=_replacement(finding, output[span.start : span.end]))
        for finding, span in marks
        if finding.action == ACTION_MASK or (finding.guard == "pii_leak" and finding.action == ACTION_BLOCK)
    )


def _replacement(finding: Finding, text: str) -> str:
    if finding.guard != "pii_leak":
        return "***" if finding.guard == "abuse" else ""
    # With no letter, so that it restores to nothing.
    return text if any(placeholders(text)) else f"[{finding.kind.upper()}]"


def _is_bare(json: str, span: Span) -> bool:
    before = json[: span.start].replace("\\\\", "").replace('\\"', "")
    return before.count('"') % 2 == 0
