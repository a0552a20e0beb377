"""`secondtake ask`."""

from contextlib import aclosing
from pathlib import Path
from typing import Any, cast

import uvloop

from secondtake import Answer, AsyncClient
from secondtake.request import RequestOptions, build_request
from secondtake.v1.generator_pb2 import GenerateRequest
from secondtake.v1.router_pb2 import AnswerRequest
from secondtake_cli.calling import own_client
from secondtake_cli.progress import watch
from secondtake_cli.request_file import only_task
from secondtake_cli.show import answer_as_json, show_answer
from secondtake_core.config import Config, load_config
lazy from secondtake_core.inputs import inputs_of
lazy from secondtake_core.versions import resolve
lazy from secondtake_generator.chain import checked


def run_ask(request: dict[str, Any], path: Path, address: str | None, as_json: bool) -> None:
    task, question = request.pop("task", ""), request.pop("question", "")
    # A running router has a config of its own; this one is only asked which task is meant.
    config = load_config(path) if not address or (not task and path.exists()) else None
    task = task or (only_task(config) if config else "")
    options = cast(RequestOptions, request)
    # Built here as well, so that a wrong value is named before anything starts.
    message = build_request(task, question, options)

    async def ask() -> Answer:
        if not address:
            await _check_early(known := config or load_config(path), message)
        opened = AsyncClient(address) if address else own_client(path, known)
        async with opened as client, aclosing(client.stream(task, question, **options)) as events:
            return await watch(events)

    answer = uvloop.run(ask())
    if as_json:
        print(answer_as_json(answer))
    else:
        show_answer(answer)


async def _check_early(config: Config, request: AnswerRequest) -> None:
    """The services' own checks, so that a typo is not reported only after a model has been downloaded."""
    await checked(GenerateRequest(steps=resolve(config, request.task).task.steps, inputs=inputs_of(request)))
