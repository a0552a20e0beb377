"""Which requests may share an answer."""

from dataclasses import dataclass
from functools import cached_property

from secondtake.v1.router_pb2 import AnswerRequest
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_core.text.questions import particulars, subject, wording
from secondtake_core.versions import Version
from secondtake_router.admission import Admitted

# A personal value in these says nothing about the answer, or is not the asker's.
_IMPERSONAL_FIELDS = ("documents", "request_id", "session_id", "stages")


@dataclass(frozen=True)
class CacheKeys:
    _keyed_hash: KeyedHash
    # Of everything that can change an answer, but for the question.
    _setting: str
    _question: str
    _serves_similar: bool
    # That of the task's own search.
    index_version: str = ""

    @cached_property
    def exact(self) -> str:
        return self._hash(self._setting, self.index_version, self._question)

    @cached_property
    def family(self) -> str | None:
        if not self._serves_similar:
            return None
        return self._hash(self._setting, self.index_version, "family", particulars(self._question))

    @cached_property
    def wording(self) -> str:
        return self._hash(wording(self._question))

    @cached_property
    def subject(self) -> str:
        return self._hash(subject(self._question))

    def _hash(self, *parts: str) -> str:
        return self._keyed_hash("\0".join(parts).encode())


def is_personal(admitted: Admitted) -> bool:
    return any(one.guard == "pii" and one.field not in _IMPERSONAL_FIELDS for one in admitted.entered.findings)


def cache_keys(
    request: AnswerRequest, admitted: Admitted, version: Version, caller: str, keyed_hash: KeyedHash
) -> CacheKeys | None:
    """None for a request whose answer is never reused. `request` is as it came: placeholders would hide differences."""
    task = version.task
    if is_personal(admitted) or task.omit_text or not task.cache.ttl_seconds:
        return None
    setting = AnswerRequest(
        task=f"{version.hash} {caller}",
        overrides=request.overrides,
        variables_json=request.variables_json,
        documents=request.documents,
        history=request.history,
        filters=request.filters,
        index_version=request.index_version,
        user_id="" if task.cache.shared else request.user_id,
    )
    for document in setting.documents:
        # No model sees it, and it differs with each wording of a search.
        document.ClearField("score")
    digest = keyed_hash(setting.SerializeToString(deterministic=True)) + (admitted.image_hashes or "")
    serves_similar = task.cache.by_wording and not request.images and bool(wording(request.question))
    return CacheKeys(keyed_hash, digest, request.question, serves_similar)
