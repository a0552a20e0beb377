"""The `models` section, and what is known about particular models."""

import os
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, NonNegativeFloat, PositiveInt, field_validator, model_validator

from secondtake_core.config.section import Section, Text

KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
EMBEDDED_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_LOCAL_EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Price(Section):
    """US dollars a million tokens. Cache reads and writes cost the input price unless they have their own."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


# Standard-tier list prices as of January 2027. Reasoning is turned off where it is on by default: OpenAI gives token
# probabilities only without it, and a judge that thinks before each digit is slow and dear.
_KNOWN: dict[str, tuple[Price, dict[str, Any]]] = {
    "gpt-6-luna": (Price(input=0.1, output=0.5, cache_read=0.01, cache_write=0.125), {"reasoning_effort": "none"}),
    "gpt-5.4-mini": (Price(input=0.75, output=4.5, cache_read=0.075), {}),
    "claude-haiku-5-5": (
        Price(input=0.1, output=0.5, cache_read=0.01, cache_write=0.125),
        {"thinking": {"type": "disabled"}},
    ),
    "claude-haiku-4-5": (Price(input=1, output=5, cache_read=0.1, cache_write=1.25), {}),
    "claude-sonnet-5-5": (Price(input=2, output=10, cache_read=0.1, cache_write=2.5), {}),
}

_OUR_PARAMS = ("model", "messages", "system", "stream", "stream_options", "n", "logprobs", "top_logprobs")
_LIMIT_PARAMS = ("max_tokens", "max_completion_tokens")


class ModelConfig(Section):
    provider: Literal["openai", "anthropic", "local"]
    model: Text
    base_url: str | None = None
    api_key_env: Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")] | None = None
    price: Price | None = None
    params: dict[str, JsonValue] = {}
    rpm: PositiveInt | None = None
    tpm: PositiveInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _add_known_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if "api_key" in given:
            raise ValueError("keys do not belong in this file: set a variable, and name it with api_key_env")
        if given.get("provider") == "local":
            return {"model": EMBEDDED_MODEL, "price": Price(input=0, output=0), **given}
        price, params = _KNOWN.get(str(given.get("model")), (None, {}))
        own = given.get("params", {})
        return {"price": price, **given, "params": params | own if isinstance(own, dict) else own}

    @field_validator("base_url")
    @classmethod
    def _check_base_url(cls, url: str | None) -> str | None:
        if url is not None and (urlsplit(url).scheme not in ("http", "https") or urlsplit(url).port == 0):
            raise ValueError("must be a URL such as http://127.0.0.1:8080/v1")
        return url

    @field_validator("params")
    @classmethod
    def _check_params(cls, params: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in params:
            if name in _OUR_PARAMS:
                raise ValueError(f"{name!r} is set by Secondtake and cannot be changed")
            if name in _LIMIT_PARAMS:
                raise ValueError("set max_tokens on a step or on the judge instead")
        return params

    @property
    def key_variable(self) -> str | None:
        """Where the key is. A server of the user's own is never sent the provider's key unasked."""
        return self.api_key_env or (None if self.base_url else KEY_VARIABLES.get(self.provider))

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip() if self.key_variable else ""


class EmbeddingConfig(ModelConfig):
    provider: Literal["openai", "local"]
    # The cosine at which two questions with the same content words are one. The default is for the default model.
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.85

    @model_validator(mode="before")
    @classmethod
    def _add_known_defaults(cls, given: Any) -> Any:
        local = isinstance(given, dict) and given.get("provider") == "local"
        return {"model": _LOCAL_EMBEDDING_MODEL, **given} if local else given


def default_models() -> dict[str, ModelConfig]:
    """OpenAI, then Claude, for whichever keys are set. With neither, both, as a router with no keys sees them."""
    both = {
        "gpt": ModelConfig(provider="openai", model="gpt-6-luna"),
        "claude": ModelConfig(provider="anthropic", model="claude-haiku-5-5"),
    }
    return {name: model for name, model in both.items() if model.key} or both
