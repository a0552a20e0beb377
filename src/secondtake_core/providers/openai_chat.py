"""OpenAI's Chat Completions, and servers that speak it."""

from functools import lru_cache
from typing import Any

import msgspec
lazy import openai

from secondtake.v1.attempt_pb2 import OUTCOME_FAILED
from secondtake_core.config import ModelConfig
from secondtake_core.providers.failures import Failure, from_event, refusal
from secondtake_core.providers.http import CONNECTIONS, NO_KEY, HttpProvider, importing_lazily
from secondtake_core.providers.provider import DEFAULT_MAX_TOKENS, Prompt, Reply, Stop, Token

# Several models refuse more.
_CANDIDATES = 5
_STOPS = {"stop": Stop.COMPLETE, "length": Stop.LIMIT}


class _Candidate(msgspec.Struct):
    token: str
    logprob: float | None = None


class _Token(_Candidate):
    top_logprobs: list[_Candidate] | None = None


class _Logprobs(msgspec.Struct):
    content: list[_Token] | None = None


class _Delta(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None


class _Choice(msgspec.Struct):
    delta: _Delta | None = None
    logprobs: _Logprobs | None = None
    finish_reason: str | None = None


class _InputDetails(msgspec.Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    prompt_tokens_details: _InputDetails | None = None


class _Chunk(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk).decode


def openai_client(config: ModelConfig) -> openai.AsyncOpenAI:
    with importing_lazily("openai"):
        return openai.AsyncOpenAI(
            api_key=config.key or NO_KEY,
            base_url=config.base_url,
            max_retries=0,
            timeout=None,
            http_client=openai.DefaultAioHttpClient(limits=CONNECTIONS),
        )


class OpenAIChat(HttpProvider):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, openai_client(config), "/chat/completions", openai)

    def body(self, prompt: Prompt) -> dict[str, Any]:
        content: str | list[dict[str, Any]] = prompt.user
        if prompt.pictures:
            content = [
                {"type": "image_url", "image_url": {"url": f"data:{picture.media_type};base64,{picture.base64}"}}
                for picture in prompt.pictures
            ] + ([{"type": "text", "text": prompt.user}] if prompt.user else [])
        system = [{"role": "system", "content": prompt.system}] if prompt.system else []
        body: dict[str, Any] = {
            "store": False,
            **self.config.params,
            "model": self.config.model,
            "messages": [*system, *prompt.turns(), {"role": "user", "content": content}],
            "max_completion_tokens": prompt.max_tokens or DEFAULT_MAX_TOKENS,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if prompt.temperature is not None:
            body["temperature"] = prompt.temperature
        if prompt.logprobs:
            body |= {"logprobs": True, "top_logprobs": _CANDIDATES}
        if prompt.schema_json:
            body["response_format"] = _response_format(prompt.schema_json)
        return {name: value for name, value in body.items() if value is not None}

    def read(self, events: list[bytes], reply: Reply) -> None:
        for event in events:
            if event == b"[DONE]":
                continue
            chunk = _decode(event)
            if chunk.error:
                raise from_event(chunk.error)
            if chunk.usage:
                _read_usage(chunk.usage, reply)
            if chunk.choices:
                _read_choice(chunk.choices[0], reply)


def _read_choice(choice: _Choice, reply: Reply) -> None:
    if delta := choice.delta:
        if delta.content:
            reply.parts.append(delta.content)
        elif delta.refusal:
            raise refusal()
        elif delta.reasoning_content:
            reply.thinking_chars += len(delta.reasoning_content)
    if choice.logprobs:
        for token in choice.logprobs.content or ():
            weighed = {one.token: one.logprob for one in token.top_logprobs or () if one.logprob is not None}
            reply.tokens.append(Token(token.token, weighed))
    if reason := choice.finish_reason:
        if reason == "content_filter":
            raise refusal()
        if reason not in _STOPS:
            raise Failure(OUTCOME_FAILED, "the reply is not a final answer")
        reply.stop = _STOPS[reason]


def _read_usage(usage: _Usage, reply: Reply) -> None:
    details = usage.prompt_tokens_details or _InputDetails()
    reply.cache_read_tokens = details.cached_tokens or 0
    reply.cache_write_tokens = details.cache_write_tokens or 0
    # OpenAI counts cached tokens inside its input figure.
    reply.input_tokens = max(0, usage.prompt_tokens - reply.cache_read_tokens - reply.cache_write_tokens)
    reply.output_tokens = usage.completion_tokens


@lru_cache(maxsize=256)
def _response_format(schema_json: str) -> dict[str, Any]:
    schema = msgspec.json.decode(schema_json)
    strict = _close_objects(schema)
    schema = schema if strict else msgspec.json.decode(schema_json)
    return {"type": "json_schema", "json_schema": {"name": "output", "schema": schema, "strict": strict}}


_STRICT_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "enum", "const", "anyOf", "$ref", "$defs"),
    *("title", "description", "minItems", "maxItems", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}


def _close_objects(schema: object) -> bool:
    """Forbids extra keys throughout, and says whether strict mode, which knows no optional keys, takes the result."""
    if not isinstance(schema, dict) or not schema.keys() <= _STRICT_KEYWORDS:
        return False
    if not schema.keys() & {"type", "anyOf", "$ref"}:
        return False
    properties = schema.get("properties", {})
    if "object" in schema.get("type", ""):
        open_ended = not properties or schema.setdefault("additionalProperties", False) is not False
        if open_ended or set(schema.get("required", ())) != set(properties):
            return False
    children = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    if "array" in schema.get("type", ""):
        children.append(schema.get("items"))
    return all(map(_close_objects, children))
