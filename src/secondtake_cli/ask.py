"""`secondtake ask`."""

from pathlib import Path
from typing import Any, cast

import uvloop

from secondtake import Answer, AsyncClient, InvalidRequest
from secondtake.request import RequestOptions, build_request
from secondtake.v1.generator_pb2 import GenerateRequest
from secondtake.v1.router_pb2 import AnswerRequest
from secondtake_cli.progress import progress
from secondtake_cli.show import answer_as_json, show_answer
from secondtake_core.config import Config, load_config


def run_ask(request: dict[str, Any], path: Path, address: str | None, as_json: bool) -> None:
    task, question = request.pop("task", ""), request.pop("question", "")
    # A running router has a config of its own; this one is only asked which task is meant.
    config = load_config(path) if not address or (not task and path.exists()) else None
    if config and not task:
        if len(config.tasks) > 1:
            raise InvalidRequest("task", f"choose one with --task: {', '.join(config.tasks)}")
        [task] = config.tasks
    message = build_request(task, question, cast(RequestOptions, request))
    answer = uvloop.run(
        _ask_there(address, message) if address else _ask_here(config or load_config(path), path, message)
    )
    if as_json:
        print(answer_as_json(answer))
    else:
        show_answer(answer)


async def _ask_there(address: str, request: AnswerRequest) -> Answer:
    with progress(f"Waiting for {address}"):
        async with AsyncClient(address) as client:
            return await client.send(request)


async def _ask_here(config: Config, path: Path, request: AnswerRequest) -> Answer:
    from secondtake_cli.stack import stack, with_embedded_if_keyless
    from secondtake_generator.chain import checked
    from secondtake_router.admission import inputs_of
    from secondtake_router.versions import resolve

    # The services' own checks, so that a typo is not reported only after a model has been downloaded.
    await checked(GenerateRequest(steps=resolve(config, request.task).task.steps, inputs=inputs_of(request)))
    config = with_embedded_if_keyless(config)
    with progress("Starting"):
        async with stack(path, config) as addresses, AsyncClient(addresses.router) as client:
            return await client.send(request)
