"""Anthropic's Messages API, and servers that speak it."""

from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import httpx2
import msgspec
lazy import anthropic

from secondtake.v1.attempt_pb2 import OUTCOME_FAILED
from secondtake_core.config import ModelConfig
from secondtake_core.providers.failures import Failure, from_event, refusal
from secondtake_core.providers.http import CONNECTIONS, NO_KEY, HttpProvider, importing_lazily
from secondtake_core.providers.provider import DEFAULT_MAX_TOKENS, Prompt, Reply, Stop

_STOPS = {
    "end_turn": Stop.COMPLETE,
    "stop_sequence": Stop.COMPLETE,
    "max_tokens": Stop.LIMIT,
    "model_context_window_exceeded": Stop.LIMIT,
}
# The API no longer takes these.
_REMOVED_PARAMS = ("temperature", "top_p", "top_k")


class _Usage(msgspec.Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Message(msgspec.Struct):
    usage: _Usage | None = None


class _Delta(msgspec.Struct):
    text: str | None = None
    thinking: str | None = None
    stop_reason: str | None = None


class _Event(msgspec.Struct):
    message: _Message | None = None
    content_block: _Delta | None = None
    delta: _Delta | None = None
    usage: _Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Event).decode


class AnthropicMessages(HttpProvider):
    def __init__(self, config: ModelConfig) -> None:
        with importing_lazily("anthropic"):
            client = anthropic.AsyncAnthropic(
                api_key=config.key or NO_KEY,
                # This SDK adds /v1 and OpenAI's does not; the same URL should work for both.
                base_url=config.base_url and config.base_url.rstrip("/").removesuffix("/v1"),
                max_retries=0,
                timeout=None,
                http_client=anthropic.DefaultAioHttpClient(limits=CONNECTIONS),
                open_telemetry=False,
            )
            _rehearse_an_error()
        super().__init__(config, client, "/v1/messages", anthropic)

    def body(self, prompt: Prompt) -> dict[str, Any]:
        content: list[dict[str, Any]] = [
            {"type": "image", "source": {"type": "base64", "media_type": picture.media_type, "data": picture.base64}}
            for picture in prompt.pictures
        ] + ([{"type": "text", "text": prompt.user}] if prompt.user else [])
        body: dict[str, Any] = {
            **self.config.params,
            "model": self.config.model,
            "system": prompt.system or None,
            "messages": [*prompt.turns(), {"role": "user", "content": content}],
            "max_tokens": prompt.max_tokens or DEFAULT_MAX_TOKENS,
            "stream": True,
        }
        if prompt.schema_json and (schema := _fitted_schema(prompt.schema_json)):
            output_format = {"format": {"type": "json_schema", "schema": schema}}
            body["output_config"] = (body.get("output_config") or {}) | output_format
        return {name: value for name, value in body.items() if value is not None and name not in _REMOVED_PARAMS}

    def read(self, events: list[bytes], reply: Reply) -> None:
        for data in events:
            event = _decode(data)
            if event.error:
                raise from_event(event.error)
            if event.message and event.message.usage:
                _read_input_usage(event.message.usage, reply)
            if event.usage:
                _read_input_usage(event.usage, reply)
                reply.output_tokens = event.usage.output_tokens
            if delta := event.delta or event.content_block:
                _read_delta(delta, reply)


@cache
def _rehearse_an_error() -> None:
    """The SDK's first one loads the types of them all, which would otherwise hold the loop in an outage."""
    in_memory = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(529)))
    client = anthropic.Anthropic(api_key=NO_KEY, max_retries=0, http_client=in_memory, open_telemetry=False)
    with client, suppress(anthropic.APIError):
        client.post("/", cast_to=httpx2.Response)


def _read_delta(delta: _Delta, reply: Reply) -> None:
    if delta.text:
        reply.parts.append(delta.text)
    elif delta.thinking:
        reply.thinking_chars += len(delta.thinking)
    elif delta.stop_reason == "refusal":
        raise refusal()
    elif delta.stop_reason:
        if delta.stop_reason not in _STOPS:
            raise Failure(OUTCOME_FAILED, "the reply is not a final answer")
        reply.stop = _STOPS[delta.stop_reason]


def _read_input_usage(usage: _Usage, reply: Reply) -> None:
    # Counts are running totals, and cached tokens stand beside the input figure.
    reply.input_tokens = reply.input_tokens if usage.input_tokens is None else usage.input_tokens
    reply.cache_read_tokens = usage.cache_read_input_tokens or reply.cache_read_tokens
    reply.cache_write_tokens = usage.cache_creation_input_tokens or reply.cache_write_tokens


@lru_cache(maxsize=256)
def _fitted_schema(schema_json: str) -> dict[str, Any] | None:
    """With bounds moved into descriptions. None when Claude cannot enforce it: the prompt holds it too."""
    try:
        schema = anthropic.transform_schema(msgspec.json.decode(schema_json))
    except ValueError, TypeError:
        return None
    # The transform closes every object, which would leave a free-form one no choice but to be empty.
    return None if b'"properties":{}' in msgspec.json.encode(schema) else schema
