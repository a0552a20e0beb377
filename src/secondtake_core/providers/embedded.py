"""A small model inside this process, for trying Secondtake with no key."""

import asyncio
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from secondtake.v1.attempt_pb2 import OUTCOME_UNFIT
from secondtake_core.config import ModelConfig
from secondtake_core.errors import SetupError
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.provider import Prompt, Reply, Stop

# At some 20 tokens a second, a model that rambles must not use up the deadline.
_MAX_TOKENS = 400
_TEMPERATURE = 0.3


class Embedded:
    def __init__(self, config: ModelConfig) -> None:
        """Blocks while the model downloads and loads, and holds the GIL for part of that: call it before serving."""
        os.environ.setdefault("RUST_LOG", "error")
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        try:
            import huggingface_hub
            import mistralrs
        except ImportError:
            raise SetupError(
                "the embedded model is not installed: set OPENAI_API_KEY or ANTHROPIC_API_KEY, "
                "or install Secondtake with its `local` extra"
            ) from None
        try:
            folder = config.model
            if not Path(folder).is_dir():
                # The hub's own client honours proxies and the machine's certificates; the one in mistralrs does not.
                folder = huggingface_hub.snapshot_download(folder, allow_patterns=["*.json", "*.safetensors"])
            self._runner = mistralrs.Runner(which=mistralrs.Which.Plain(model_id=folder), token_source="none")
        except Exception as error:  # Neither library has one base class for its errors.
            raise SetupError(f"cannot load {config.model}: {str(error).splitlines()[0]}") from None
        self._request = mistralrs.ChatCompletionRequest

    async def stream(self, prompt: Prompt, reply: Reply, progressed: Callable[[], None]) -> None:
        if prompt.pictures:
            raise Failure(OUTCOME_UNFIT, "the embedded model cannot see images")
        system = [{"role": "system", "content": prompt.system}] if prompt.system else []
        request = self._request(
            model="default",
            messages=[*system, *prompt.turns(), {"role": "user", "content": prompt.user}],
            max_tokens=prompt.max_tokens or _MAX_TOKENS,
            temperature=_TEMPERATURE if prompt.temperature is None else prompt.temperature,
            grammar=prompt.schema_json or None,
            grammar_type="json_schema" if prompt.schema_json else None,
            stream=True,
        )
        loop, left = asyncio.get_running_loop(), threading.Event()

        def receive(chunk: Any) -> None:
            if not left.is_set():
                _read(chunk, reply)
                progressed()

        def generate() -> None:
            for chunk in self._runner.send_chat_completion_request(request):
                if left.is_set():
                    return
                loop.call_soon_threadsafe(receive, chunk)

        try:
            await asyncio.to_thread(generate)
        except ValueError as error:
            raise Failure(OUTCOME_UNFIT, "too much for the embedded model", message=str(error)[:300]) from None
        finally:
            left.set()

    async def close(self) -> None:
        """The model goes with the process."""


def _read(chunk: Any, reply: Reply) -> None:
    choice = chunk.choices[0]
    if choice.delta.content:
        reply.parts.append(choice.delta.content)
    if chunk.usage:
        reply.input_tokens, reply.output_tokens = chunk.usage.prompt_tokens, chunk.usage.completion_tokens
    if choice.finish_reason:
        reply.stop = {"stop": Stop.COMPLETE, "length": Stop.LIMIT}.get(choice.finish_reason)
