"""A rule and a request to the reply's content, in no provider's form."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from secondtake_sim.request import Received
from secondtake_sim.script import Rule, Tokens

_DEFAULTS = {
    "write": "This is a scripted reply from the simulator. No model wrote it.",
    "judge": "5",
    "classify": "unknown",
    "rubric": "1. This is a scripted step from the simulator.\n2. No model wrote it.",
}
_TOKEN = re.compile(r"\s*(?:\d|[^\W\d]+|\S)|\s+")
# How OpenAI writes "as good as impossible".
_NEVER = -9999.0


@dataclass(frozen=True)
class Content:
    model: str
    pieces: list[str]
    # For each piece, or None when none were asked for or scripted away.
    logprobs: list[dict[str, Any]] | None
    stop: str
    tokens: Tokens
    thinking: bool

    @property
    def text(self) -> str:
        return "".join(self.pieces)


def content_for(request: Received, rule: Rule) -> Content:
    text = rule.reply
    if rule.fault in ("empty_text", "thinking_only"):
        text = ""
    elif text is None and request.purpose == "rewrite":
        text = request.text.rpartition('question">\n')[2].removesuffix("\n</data>")
    elif text is None:
        schema = request.schema
        text = json.dumps(_example(schema, schema)) if schema else _DEFAULTS[request.purpose]
    pieces = _TOKEN.findall(text)
    if rule.chunks:
        pieces = [text[len(text) * i // rule.chunks : len(text) * (i + 1) // rule.chunks] for i in range(rule.chunks)]
    with_logprobs = request.body.get("logprobs") and rule.probabilities != {}
    return Content(
        model=f"simulated/{request.body['model']}",
        pieces=pieces,
        logprobs=[_logprobs(piece, rule) for piece in pieces] if with_logprobs else None,
        stop=rule.stop,
        tokens=rule.tokens or Tokens(input=len(request.text) // 4, output=len(pieces)),
        thinking=rule.fault == "thinking_only",
    )


def _logprobs(piece: str, rule: Rule) -> dict[str, Any]:
    weighed = (rule.probabilities or {}).get(piece.strip(), {piece: 1.0})
    top = [
        {"token": token, "logprob": math.log(share) if share else _NEVER, "bytes": list(token.encode())}
        for token, share in weighed.items()
    ]
    own = next((entry["logprob"] for entry in top if entry["token"] == piece.strip()), 0.0)
    return {"token": piece, "logprob": own, "bytes": list(piece.encode()), "top_logprobs": top}


def _example(schema: dict[str, Any], root: dict[str, Any]) -> object:
    """The least that has the schema's shape."""
    if "$ref" in schema:
        return _example(root["$defs"][schema["$ref"].rsplit("/", 1)[-1]], root)
    if "anyOf" in schema:
        return _example(schema["anyOf"][-1], root)
    if "const" in schema or "enum" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    kind = schema.get("type", "string")
    kind = kind if isinstance(kind, str) else kind[0]
    if kind == "object":
        return {name: _example(schema.get("properties", {}).get(name, {}), root) for name in schema.get("required", ())}
    if kind == "array":
        return [_example(schema.get("items", {}), root) for _ in range(schema.get("minItems", 0))]
    number = schema.get("minimum", min(1, schema.get("maximum", 1)))
    return {"string": "scripted", "boolean": False, "null": None}.get(kind, number)
