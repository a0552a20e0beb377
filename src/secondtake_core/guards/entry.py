"""What happens once to a request, in whichever service it enters: checks, limits and masking."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.take_pb2 import ACTION_BLOCK, ACTION_FLAG, ACTION_MASK, Finding
from secondtake_core.guards.length import hold_to_limits
from secondtake_core.guards.policy import Policy
from secondtake_core.inputs import check_counts, check_inputs, variables_of
from secondtake_core.privacy.masker import Masker, find_in_all
from secondtake_core.privacy.placeholders import kind_of, placeholders
from secondtake_core.privacy.variables import kind_by_key, leaves, with_leaves

_DOCUMENT_FIELDS = ("title", "text", "id", "url")


@dataclass(frozen=True)
class Entered:
    masker: Masker
    findings: list[Finding]
    # The `others` given to `enter`, masked.
    others: list[str]

    @property
    def blocked(self) -> bool:
        return any(finding.action == ACTION_BLOCK for finding in self.findings)


def enter(
    inputs: Inputs, policy: Policy, others: Sequence[tuple[str, str]] = (), masker: Masker | None = None
) -> Entered:
    """Trims and masks `inputs` in place. `others` are more texts, each after its field's name, to mask alike.

    `masker` is that of an earlier entry, for inputs that have since gained documents.
    """
    masker = masker or Masker()
    check_counts(inputs)
    findings = hold_to_limits(inputs, policy)
    check_inputs(inputs)
    if not policy.is_on("pii"):
        return Entered(masker, findings, [text for _, text in others])
    variables = variables_of(inputs)
    named = list(leaves(variables))
    # Oldest first, so that a value keeps its placeholder as a conversation grows.
    fields = [("history", turn.text) for turn in inputs.history] + [("question", inputs.question)]
    fields += [("variables_json", text) for text, _ in named]
    fields += [("documents", getattr(one, name)) for one in inputs.documents for name in _DOCUMENT_FIELDS]
    fields += others
    texts = [text for _, text in fields]
    named += [(text, kind_by_key(text, field.partition(".")[2])) for field, text in others]
    # A field that was masked before holds a placeholder, which is no value.
    known = [(text.strip(), kind) for text, kind in named if kind and masker.restored(text) == text]
    spans = find_in_all(policy.detector, texts, known + masker.known())

    counts = Counter((field, span.kind) for (field, _), found in zip(fields, spans, strict=True) for span in found)
    findings += _findings(counts, policy)
    if not counts or policy.action("pii") == ACTION_FLAG:
        return Entered(masker, findings, [text for _, text in others])
    masker.avoid(texts)
    masked = (masker.masked(text, found).text if found else text for text, found in zip(texts, spans, strict=True))
    _write_back(inputs, variables, masked.__next__, any(field == "variables_json" for field, _ in counts))
    entered = Entered(masker, findings, list(masked))
    masker.withhold(someone_elses(inputs, policy))
    return entered


def someone_elses(masked: Inputs, policy: Policy) -> set[str]:
    """The labels that only documents hold, of the kinds that an answer must not show."""
    theirs = {label for one in masked.documents for _, label in placeholders(f"{one.title}\n{one.text}")}
    own = [masked.question, masked.variables_json, *(turn.text for turn in masked.history)] if theirs else []
    theirs -= {label for text in own for _, label in placeholders(text)}
    return {label for label in theirs if kind_of(label) in policy.withheld_kinds}


def _write_back(inputs: Inputs, variables: Any, masked: Callable[[], str], variables_changed: bool) -> None:
    for turn in inputs.history:
        turn.text = masked()
    inputs.question = masked()
    variables = with_leaves(variables, masked)
    if variables_changed:
        inputs.variables_json = msgspec.json.encode(variables).decode()
    for document, name in itertools.product(inputs.documents, _DOCUMENT_FIELDS):
        setattr(document, name, masked())


def _findings(counts: Mapping[tuple[str, str], int], policy: Policy) -> list[Finding]:
    findings = []
    for (field, kind), count in counts.items():
        # A filter's key is the caller's text.
        field = field.partition(".")[0]
        what = kind.replace("_", " ") + (" number" if kind in ("phone", "mobile", "card", "passport") else "")
        findings.append(policy.finding("pii", kind, field, f"{count} × {what} in {field}."))
        # Blocking for what is in past turns or documents would block every turn that follows.
        if findings[-1].action == ACTION_BLOCK and field not in ("question", "variables_json"):
            findings[-1].action = ACTION_MASK
    return findings
