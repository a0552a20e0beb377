"""What the simulator is told to do."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveInt

from secondtake_core.config.section import Section

Provider = Literal["openai", "anthropic"]
Purpose = Literal["write", "judge", "rubric", "rewrite", "classify"]
Fault = Literal[
    # In place of a reply.
    "hang", "reset", "html", "empty_object", "empty_text", "thinking_only",
    # In a stream, once `after` chunks are sent.
    "error_event", "cut", "close", "stall", "keep_alive", "broken_json",
    # After the stop reason, the stream stays open and sends nothing more.
    "no_end",
]  # fmt: skip
Share = Annotated[float, Field(ge=0, le=1)]


class Tokens(Section):
    input: NonNegativeInt
    output: NonNegativeInt
    cache_read: NonNegativeInt = 0
    cache_write: NonNegativeInt = 0


class Rule(Section):
    """The first rule that matches a request decides its reply."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    # Which requests. A key that is left out matches all.
    provider: Provider | None = None
    model: str | None = None
    purpose: Purpose | None = None
    contains: str | list[str] = []
    logprobs: bool | None = None
    times: PositiveInt | None = None
    share: Share = 1

    # The reply.
    reply: str | None = None
    # For each token of the reply that has alternatives: their probabilities. An empty mapping sends no logprobs.
    probabilities: dict[str, dict[str, Share]] | None = None
    stop: Literal["complete", "length", "refusal"] = "complete"
    tokens: Tokens | None = None
    delay: NonNegativeFloat = 0
    chunks: PositiveInt | None = None
    chunk_delay: NonNegativeFloat = 0

    # Or a failure.
    status: Annotated[int, Field(ge=400, le=599)] | None = None
    error: dict[str, JsonValue] = {}
    headers: dict[str, str] = {}
    fault: Fault | None = None
    after: NonNegativeInt = 0


class Script(Section):
    rules: list[Rule] = []
    # Of the draws for `share`.
    seed: int = 0
