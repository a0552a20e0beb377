"""The seam between the retry layer and a provider."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from secondtake.v1.inputs_pb2 import Turn
from secondtake_core.images import Picture

DEFAULT_MAX_TOKENS = 4096


@dataclass(frozen=True)
class Prompt:
    """One request in no provider's form. It always ends on the user's turn, so it is never a prefill."""

    system: str
    user: str
    history: Sequence[Turn] = ()
    pictures: Sequence[Picture] = ()
    schema_json: str = ""
    max_tokens: int | None = None
    temperature: float | None = None
    logprobs: bool = False

    def turns(self) -> list[dict[str, object]]:
        return [{"role": turn.role, "content": turn.text} for turn in self.history if turn.text.strip()]


@dataclass(frozen=True)
class Token:
    """A written token, and the log-probability of each that the model weighed in its place."""

    text: str
    candidates: dict[str, float]


class Stop(enum.Enum):
    COMPLETE = enum.auto()
    LIMIT = enum.auto()


@dataclass
class Reply:
    """Filled in as the stream arrives, so that what a broken call spent is known too."""

    model: str
    parts: list[str] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)
    thinking_chars: int = 0
    stop: Stop | None = None
    # Input that was neither read from nor written to the provider's cache. None until the provider says.
    input_tokens: int | None = None
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int | None = None

    @property
    def text(self) -> str:
        return "".join(self.parts)


class Provider(Protocol):
    async def stream(self, prompt: Prompt, reply: Reply, progressed: Callable[[], None]) -> None:
        """Fills `reply`, calling `progressed` when the model has written, thought or stopped. Raises `Failure`."""

    async def close(self) -> None: ...
