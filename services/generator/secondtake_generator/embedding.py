"""Questions as vectors, for the router's cache of similar questions."""

import asyncio
import importlib.util
import math
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import structlog

from secondtake_core.config import Config
from secondtake_core.errors import SetupError
from secondtake_core.providers.models import key_problem
lazy from secondtake_core.providers.openai_chat import openai_client

log = structlog.get_logger()


class Embedder:
    def __init__(self, config: Config) -> None:
        """Raises SetupError when a model that the config names cannot work. The default one may be absent."""
        self._config = config.embedding
        self.model = self._config.model
        local = self._config.provider == "local"
        problem = key_problem(self._config)
        if local and not importlib.util.find_spec("sentence_transformers"):
            problem = "a local model needs Secondtake's `embeddings` extra"
        if problem and "embedding" in config.model_fields_set:
            raise SetupError(f"embedding: {problem}")
        self._usable = problem is None
        # One, so that the model loads once and never takes both cores.
        self._thread = ThreadPoolExecutor(1, "embedding")

    async def vector(self, text: str) -> list[float]:
        """Of length 1. Empty when none can be had: the cache then goes by wording."""
        if not self._usable:
            return []
        try:
            if self._config.provider == "local":
                vector = await asyncio.get_running_loop().run_in_executor(self._thread, self._encode, text)
            else:
                options = {"model": self.model, "input": text, "encoding_format": "float", **self._config.params}
                # The typed path would first load hundreds of modules, on the loop.
                reply = await self._client.post("/embeddings", cast_to=object, body=options)
                vector = reply["data"][0]["embedding"]
            length = math.hypot(*vector)
            return [value / length for value in vector]
        except Exception as error:  # Neither library has one base class, and a 200 may hold anything.
            log.warning("no embedding", model=self.model, error=type(error).__name__)
            return []

    def _encode(self, text: str) -> list[float]:
        return list(map(float, self._local.encode(text, show_progress_bar=False)))

    @cached_property
    def _local(self) -> Any:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(self.model, device="cpu")

    @cached_property
    def _client(self) -> Any:
        return openai_client(self._config)

    async def aclose(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        if "_client" in vars(self):
            await self._client.close()
