"""Masking what a search found, and knowing its values again later."""

from collections.abc import Sequence
from dataclasses import replace

from secondtake.v1.inputs_pb2 import Document, Inputs
from secondtake.v1.notes_pb2 import Retrieved
from secondtake.v1.stage_pb2 import Stage
from secondtake.v1.take_pb2 import Take
from secondtake.v1.task_pb2 import Task
from secondtake_core.guards.entry import Entered, enter
from secondtake_core.guards.policy import policy_of
from secondtake_core.privacy.masker import find_in_all
from secondtake_core.privacy.placeholders import placeholders
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_core.threads import off_the_loop_if_large
from secondtake_router.admission import stage_texts, write_stage_texts
from secondtake_router.run import Run


async def take_in(run: Run, retrieved: Retrieved, stages: Sequence[Stage], keyed_hash: KeyedHash) -> None:
    """Gives the run the documents and the stages, masked. Raises InvalidRequest for documents past the limit."""
    inputs, own = Inputs(documents=retrieved.documents), set(run.masker.values)
    inputs.MergeFrom(run.inputs)
    others = [("stages", retrieved.query), *stage_texts(stages)]
    # The question goes through again: a name that only a document shows to be one must match there too.
    entered = await off_the_loop_if_large(inputs, lambda: enter(inputs, policy_of(run.task.guards), others, run.masker))
    query, *texts = entered.others
    write_stage_texts(stages, iter(texts))
    _mask_again(run, run.notes.stages)
    run.notes.stages.extend(stages)
    hashes = {label: keyed_hash(value.encode()) for label, value in run.masker.values.items() if label not in own}
    findings = [*run.admitted.entered.findings, *(one for one in entered.findings if one.field != "stages")]
    run.admitted = replace(run.admitted, inputs=inputs, entered=Entered(run.masker, findings, []))
    masked = Retrieved(
        query=query, documents=inputs.documents, index_version=retrieved.index_version, value_hashes=hashes
    )
    run.adopt(masked, shown=retrieved.documents)


def _mask_again(run: Run, stages: Sequence[Stage]) -> None:
    if run.masker.known():
        write_stage_texts(stages, (run.masker.with_known_values_masked(text).text for _, text in stage_texts(stages)))


def values_needed(earlier: Retrieved, takes: Sequence[Take]) -> set[str]:
    """The labels, of those that the documents brought, that a caller would see."""
    texts = [step.output for take in takes for step in take.steps]
    texts += [text for one in earlier.documents for text in (one.id, one.title, one.url)]
    return {label for text in texts for _, label in placeholders(text) if label in earlier.value_hashes}


def values_in(documents: Sequence[Document], earlier: Retrieved, task: Task, keyed_hash: KeyedHash) -> dict[str, str]:
    """Each of an earlier search's values that these documents hold, by its label."""
    labels = {digest: label for label, digest in earlier.value_hashes.items()}
    texts = [text for one in documents for text in (one.title, one.text, one.id, one.url)]
    found = zip(texts, find_in_all(policy_of(task.guards).detector, texts), strict=True)
    values = {text[span.start : span.end] for text, spans in found for span in spans}
    return {labels[digest]: value for value in values if (digest := keyed_hash(value.encode())) in labels}
