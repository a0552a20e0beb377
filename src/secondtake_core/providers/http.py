"""What the two SDKs have in common: post bytes, and read the reply's events as they come.

Their typed path builds a pydantic object for every token, which would cost more than the rest of an answer.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from types import ModuleType
from typing import Any

import aiohttp
import httpx2
import msgspec

from secondtake.v1.attempt_pb2 import OUTCOME_FAILED
from secondtake_core.config import ModelConfig
from secondtake_core.providers.failures import Failure, from_status
from secondtake_core.providers.provider import Prompt, Reply
from secondtake_core.providers.sse import EventData
from secondtake_core.usage import SIMULATED

# The SDKs insist on a key. A compatible server that has none ignores it.
NO_KEY = "none"
# The SDKs stop at 1,000, and a wait for a connection would pass for a slow model. `max_in_flight` is the limit.
CONNECTIONS = httpx2.Limits(max_connections=1_000_000)


@contextmanager
def importing_lazily(sdk: str) -> Iterator[None]:
    """What the SDK imports meanwhile loads only if it is used. Its typed path is thousands of modules, and 50 MB."""
    mode, wanted = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, _name, _names: str(importer).partition(".")[0] == sdk)
    sys.set_lazy_imports("all")
    try:
        yield
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(wanted)


class HttpProvider(ABC):
    def __init__(self, config: ModelConfig, client: Any, path: str, sdk: ModuleType) -> None:
        self.config = config
        self._client = client
        # Whole, or the SDK would parse and join the parts for each call.
        self._url = f"{str(client.base_url).rstrip('/')}{path}"
        self._sdk_error: type[Exception] = sdk.APIError
        # They describe this machine, and each is copied and checked several times for each call.
        own = [name for name in client.default_headers if name.startswith("X-Stainless-")]
        headers = dict.fromkeys([*own, "x-stainless-retry-count", "x-stainless-timeout"], sdk.omit)
        # The SDK makes a deep copy of the default for each option that is left out.
        self._options = {"headers": headers, "params": {}, "max_retries": 0, "timeout": None}

    @abstractmethod
    def body(self, prompt: Prompt) -> dict[str, Any]:
        """The request, made fit for this provider."""

    @abstractmethod
    def read(self, events: list[bytes], reply: Reply) -> None:
        """Adds the events to `reply`."""

    async def stream(self, prompt: Prompt, reply: Reply, progressed: Callable[[], None]) -> None:
        response = None
        try:
            content = msgspec.json.encode(self.body(prompt))
            response = await self._client.post(
                self._url, cast_to=httpx2.Response, content=content, options=self._options, stream=True
            )
            async with aclosing(response):
                await self._read_all(response, reply, progressed)
        except (self._sdk_error, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            if (refused := getattr(error, "response", None)) is not None:
                raise from_status(refused.status_code, getattr(error, "body", None), refused.headers) from None
            raise Failure(OUTCOME_FAILED, "could not connect" if response is None else "the connection broke") from None
        except msgspec.DecodeError, UnicodeDecodeError:
            raise Failure(OUTCOME_FAILED, "the reply is malformed") from None

    async def _read_all(self, response: httpx2.Response, reply: Reply, progressed: Callable[[], None]) -> None:
        if response.headers.get("x-secondtake-simulated") == "true":
            reply.model = SIMULATED + reply.model
        events = EventData()
        # With no wait in between: when a connection drops, aiohttp throws away what has not been read.
        async for read in response.aiter_bytes():
            before = (len(reply.parts), reply.thinking_chars, reply.stop)
            self.read(events.feed(read), reply)
            # Keep-alives and empty deltas are not progress.
            if before != (len(reply.parts), reply.thinking_chars, reply.stop):
                progressed()
        self.read(events.feed(b"\n"), reply)

    async def close(self) -> None:
        await self._client.close()
