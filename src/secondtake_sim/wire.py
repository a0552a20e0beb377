"""A reply's content in each provider's wire format."""

from dataclasses import dataclass
from typing import Any, Protocol

import msgspec

from secondtake_sim.replies import Content


@dataclass(frozen=True)
class Events:
    opening: list[bytes]
    pieces: list[bytes]
    stop: list[bytes]
    closing: list[bytes]
    # Nothing but a sign of life.
    idle: bytes


class Wire(Protocol):
    def whole(self, content: Content) -> dict[str, Any]: ...

    def events(self, content: Content, request: dict[str, Any]) -> Events: ...

    def error(self, fields: dict[str, Any]) -> dict[str, Any]: ...

    def event(self, data: dict[str, Any]) -> bytes: ...


class OpenAIWire:
    def whole(self, content: Content) -> dict[str, Any]:
        choice = {
            "message": {"role": "assistant", "content": content.text},
            "logprobs": content.logprobs and {"content": content.logprobs},
            "finish_reason": self._stop(content),
        }
        return self._envelope(content, "chat.completion", choice) | {"usage": self._usage(content)}

    def events(self, content: Content, request: dict[str, Any]) -> Events:
        def chunk(delta: dict[str, str], logprobs: object = None, stop: str | None = None) -> bytes:
            choice = {"delta": delta, "logprobs": {"content": [logprobs]} if logprobs else None, "finish_reason": stop}
            return self.event(self._envelope(content, "chat.completion.chunk", choice))

        logprobs = content.logprobs or [{}] * len(content.pieces)
        usage = self._envelope(content, "chat.completion.chunk", {}) | {"choices": [], "usage": self._usage(content)}
        wants_usage = request.get("stream_options", {}).get("include_usage")
        return Events(
            opening=[chunk({"role": "assistant", "content": ""})]
            + [chunk({"reasoning_content": "Scripted thinking."})] * content.thinking,
            pieces=[
                chunk({"content": piece}, logprob) for piece, logprob in zip(content.pieces, logprobs, strict=True)
            ],
            stop=[chunk({}, stop=self._stop(content))],
            closing=([self.event(usage)] if wants_usage else []) + [b"data: [DONE]\n\n"],
            idle=b": keep-alive\n\n" + chunk({"content": ""}),
        )

    def error(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {"error": {"param": None, "code": None} | fields}

    def event(self, data: dict[str, Any]) -> bytes:
        return b"data: %b\n\n" % msgspec.json.encode(data)

    def _envelope(self, content: Content, kind: str, choice: dict[str, Any]) -> dict[str, Any]:
        choices = [{"index": 0} | choice]
        return {"id": "chatcmpl-simulated", "object": kind, "created": 0, "model": content.model, "choices": choices}

    def _stop(self, content: Content) -> str:
        return {"complete": "stop", "length": "length", "refusal": "content_filter"}[content.stop]

    def _usage(self, content: Content) -> dict[str, Any]:
        tokens = content.tokens
        read = tokens.input + tokens.cache_read + tokens.cache_write
        return {
            "prompt_tokens": read,
            "completion_tokens": tokens.output,
            "total_tokens": read + tokens.output,
            "prompt_tokens_details": {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write},
        }


class AnthropicWire:
    def whole(self, content: Content) -> dict[str, Any]:
        tokens = content.tokens
        thinking = {"type": "thinking", "thinking": "Scripted thinking.", "signature": ""}
        return {
            "id": "msg_simulated",
            "type": "message",
            "role": "assistant",
            "model": content.model,
            "content": [thinking if content.thinking else {"type": "text", "text": content.text}],
            "stop_reason": {"complete": "end_turn", "length": "max_tokens", "refusal": "refusal"}[content.stop],
            "stop_sequence": None,
            "usage": {
                "input_tokens": tokens.input,
                "output_tokens": tokens.output,
                "cache_read_input_tokens": tokens.cache_read,
                "cache_creation_input_tokens": tokens.cache_write,
            },
        }

    def events(self, content: Content, request: dict[str, Any]) -> Events:
        whole = self.whole(content)
        kind = "thinking" if content.thinking else "text"

        def delta(text: str) -> bytes:
            return self.event(
                {"type": "content_block_delta", "index": 0, "delta": {"type": f"{kind}_delta", kind: text}}
            )

        start: dict[str, Any] = whole | {
            "content": [],
            "stop_reason": None,
            "usage": whole["usage"] | {"output_tokens": 1},
        }
        end = {
            "type": "message_delta",
            "delta": {"stop_reason": whole["stop_reason"], "stop_sequence": None},
            "usage": {"output_tokens": content.tokens.output},
        }
        return Events(
            opening=[
                self.event({"type": "message_start", "message": start}),
                self.event(
                    {"type": "content_block_start", "index": 0, "content_block": whole["content"][0] | {kind: ""}}
                ),
            ]
            + [delta("Scripted thinking.")] * content.thinking,
            pieces=[delta(piece) for piece in content.pieces],
            stop=[self.event({"type": "content_block_stop", "index": 0}), self.event(end)],
            closing=[self.event({"type": "message_stop"})],
            idle=self.event({"type": "ping"}) + delta(""),
        )

    def error(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {"type": "error", "error": fields}

    def event(self, data: dict[str, Any]) -> bytes:
        return b"event: %b\ndata: %b\n\n" % (data["type"].encode(), msgspec.json.encode(data))
