"""Cross-encoders, which order a search's candidates."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from secondtake import InvalidRequest
from secondtake.v1.generator_pb2 import RerankRequest
from secondtake_core.config import Config
from secondtake_core.errors import SetupError

_MOST_TEXTS = 200
# A cross-encoder reads about 512 tokens.
_CHARACTERS_READ = 4000


class Rerankers:
    def __init__(self, config: Config) -> None:
        """Loads each that a task names, so that no request waits for one. Raises SetupError."""
        names = {task.retrieve.rerank: name for name, task in config.tasks.items() if task.retrieve}
        self._by_name = {model: _load(config, model, task) for model, task in names.items() if model}
        # One, so that reranking never takes every core.
        self._thread = ThreadPoolExecutor(1, "rerank")

    async def scores(self, request: RerankRequest) -> list[float]:
        if request.model not in self._by_name:
            problem = "this generator was not started with that reranker; restart it"
            raise InvalidRequest("model", problem, "UNKNOWN_MODEL")
        if len(request.texts) > _MOST_TEXTS:
            raise InvalidRequest("texts", f"are more than {_MOST_TEXTS}", "TOO_LONG")
        pairs = [(request.query[:_CHARACTERS_READ], text[:_CHARACTERS_READ]) for text in request.texts]

        def predict() -> list[float]:
            return list(map(float, self._by_name[request.model].predict(pairs, show_progress_bar=False)))

        return await asyncio.get_running_loop().run_in_executor(self._thread, predict) if pairs else []

    async def aclose(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)


def _load(config: Config, model: str, task: str) -> Any:
    key, folder = f"tasks.{task}.retrieve.rerank", config.path_of(model)
    try:
        from sentence_transformers import CrossEncoder

        return CrossEncoder(str(folder) if folder.is_dir() else model, device="cpu")
    except ImportError:
        raise SetupError(f"{key}: needs Secondtake's `rerank` extra") from None
    except (OSError, ValueError) as error:
        raise SetupError(f"{key}: cannot load {model}: {str(error).splitlines()[0]}") from None
