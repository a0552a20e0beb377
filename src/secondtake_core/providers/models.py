"""The models that one service calls, and what it has learnt about each."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from secondtake import InvalidRequest
from secondtake_core.config import CallsConfig, Config, ModelConfig
from secondtake_core.config.models import KEY_VARIABLES
from secondtake_core.errors import SetupError
from secondtake_core.providers.breaker import Breaker
from secondtake_core.providers.hedge import Hedges
from secondtake_core.providers.limiter import Limiter
from secondtake_core.providers.provider import Provider
lazy from secondtake_core.providers.anthropic_messages import AnthropicMessages
lazy from secondtake_core.providers.embedded import Embedded
lazy from secondtake_core.providers.openai_chat import OpenAIChat
lazy from secondtake_core.providers.shared_limit import SharedLimiter

Limiters = dict[str, Limiter]


def limiters_for(config: Config) -> Limiters:
    """Services in one process share these, since a provider counts their calls together."""
    limited = {name: one for name, one in config.models.items() if one.rpm or one.tpm}
    if not (config.redis and limited):
        return {name: Limiter(one.rpm, one.tpm) for name, one in limited.items()}
    try:
        return {name: SharedLimiter(one.rpm, one.tpm, config.redis, name) for name, one in limited.items()}
    except ImportError:
        raise SetupError("redis: needs Secondtake's `redis` extra") from None


@dataclass
class Model:
    name: str
    config: ModelConfig
    provider: Provider
    gives_logprobs: bool
    limiter: Limiter | None = None
    breaker: Breaker = field(default_factory=Breaker)
    hedges: Hedges = field(default_factory=Hedges)
    # Called when the breaker opens.
    watchers: set[Callable[[], None]] = field(default_factory=set)
    # Calls that lost a race, and wait on for their first token.
    running_on: dict[object, asyncio.Task[Any]] = field(default_factory=dict)
    # On the monotonic clock: until then, the provider is known to be short of capacity for us.
    rate_limited_until: float = 0.0


class Models:
    def __init__(
        self,
        config: Config,
        settings: CallsConfig,
        order: Sequence[str],
        used: Sequence[str],
        limiters: Limiters | None = None,
    ) -> None:
        """Raises SetupError when one of the models in `used` lacks its key. Others with a key can still be named."""
        self.settings = settings
        self._order = order
        limiters = limiters_for(config) if limiters is None else limiters
        if used and config.keyless:
            raise SetupError(
                f"no model to call: set {' or '.join(KEY_VARIABLES.values())}, or add `models` to the config"
            )
        for name in used:
            if problem := key_problem(config.models[name]):
                raise SetupError(f"models.{name}: {problem}")
        # A task that is added later may name any model, and needs no restart if its key is there.
        self._by_name = {
            name: Model(name, model, _provider(model), model.provider == "openai", limiters.get(name))
            for name, model in config.models.items()
            if name in used or (used and model.provider != "local" and not key_problem(model))
        }

    def in_order(self, names: Sequence[str]) -> list[Model]:
        """The named models, or else the service's own fallback order."""
        for name in names:
            if name not in self._by_name:
                known = ", ".join(self._by_name)
                raise InvalidRequest("models", f"this service cannot call {name!r}; it has {known}", "UNKNOWN_MODEL")
        return [self._by_name[name] for name in names or self._order]

    def breakers(self) -> dict[str, bool]:
        """Whether each model's is open."""
        return {name: model.breaker.is_open for name, model in self._by_name.items()}

    def open_breakers(self, service: str) -> list[str]:
        return [f"{service}/{name}" for name, is_open in self.breakers().items() if is_open]

    async def aclose(self) -> None:
        for model in self._by_name.values():
            for task in model.running_on.values():
                task.cancel()
            await asyncio.gather(*model.running_on.values(), return_exceptions=True)
            await model.provider.close()
            if model.limiter:
                await model.limiter.aclose()


def key_problem(model: ModelConfig) -> str | None:
    if model.key_variable and not model.key:
        return f"{model.key_variable} is not set"
    if not (model.key.isascii() and model.key.isprintable()):
        return f"{model.key_variable} holds a character that no key has"
    return None


def _provider(config: ModelConfig) -> Provider:
    if config.provider == "openai":
        return OpenAIChat(config)
    if config.provider == "anthropic":
        return AnthropicMessages(config)
    return Embedded(config)
