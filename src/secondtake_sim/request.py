"""A request as the simulator sees it, and what the real providers would refuse in it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from secondtake_sim.script import Provider, Purpose, Rule

_CLAUDE_IMAGE_BYTES = 5 * 1024 * 1024
# By how Secondtake's own system prompts begin.
_PURPOSES: dict[str, Purpose] = {
    "You grade": "judge",
    "You write evaluation steps": "rubric",
    "You rewrite the last question": "rewrite",
    "You find why": "classify",
}


@dataclass
class Received:
    provider: Provider
    body: dict[str, Any]
    headers: dict[str, str]
    time: float = field(default_factory=time.monotonic)

    @cached_property
    def blocks(self) -> list[dict[str, Any]]:
        """The content of the system prompt and of every message, in order."""
        contents = [self.body.get("system") or [], *(message["content"] for message in self.body["messages"])]
        lists = [[{"type": "text", "text": one}] if isinstance(one, str) else one for one in contents]
        return [block for blocks in lists for block in blocks]

    @cached_property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.blocks if block["type"] == "text")

    @cached_property
    def purpose(self) -> Purpose:
        return next((purpose for start, purpose in _PURPOSES.items() if self.text.startswith(start)), "write")

    @property
    def schema(self) -> dict[str, Any] | None:
        holder = self.body.get("response_format", {}).get("json_schema") or self.body.get("output_config", {}).get(
            "format"
        )
        schema: dict[str, Any] | None = holder.get("schema") if holder else None
        return schema

    def matches(self, rule: Rule) -> bool:
        return (
            rule.provider in (None, self.provider)
            and rule.model in (None, self.body["model"])
            and rule.purpose in (None, self.purpose)
            and rule.logprobs in (None, bool(self.body.get("logprobs")))
            and all(
                text in self.text for text in ([rule.contains] if isinstance(rule.contains, str) else rule.contains)
            )
        )

    def objections(self) -> Iterator[str]:
        """Why the provider would answer 400, going by its SDK and its documentation."""
        if not self.blocks:
            yield "messages: at least one message is required"
        if self.provider == "openai":
            return
        for name in ("temperature", "top_p", "top_k", "logprobs", "response_format"):
            if name in self.body:
                yield f"{name}: Extra inputs are not permitted"
        if "max_tokens" not in self.body:
            yield "max_tokens: Field required"
        if self.body["messages"][-1]["role"] == "assistant":
            yield "This model does not support assistant message prefill"
        for block in self.blocks:
            if block["type"] == "text" and not block["text"].strip():
                yield "messages: text content blocks must be non-empty"
            if block["type"] == "image" and len(block["source"]["data"]) > _CLAUDE_IMAGE_BYTES:
                yield "image exceeds 5 MB maximum"
        if _has_bounds(self.schema):
            yield "output_config.format.schema: minimum and maximum are not supported"


def _has_bounds(schema: object) -> bool:
    if isinstance(schema, dict):
        bounded = any(isinstance(schema.get(key), int | float) for key in ("minimum", "maximum"))
        return bounded or _has_bounds(list(schema.values()))
    return isinstance(schema, list) and any(map(_has_bounds, schema))
