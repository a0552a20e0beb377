"""`secondtake check`: will this config work, and how will answers be judged?"""

import asyncio
import json
from contextlib import aclosing
from dataclasses import asdict, dataclass
from pathlib import Path

import structlog
import uvloop

from secondtake.v1.judge_pb2 import ScoreRequest
from secondtake.v1.take_pb2 import METHOD_OVERLAP, Method
from secondtake.v1.task_pb2 import Criterion
from secondtake_cli.stack import with_embedded_if_keyless
from secondtake_core.config import Config, load_config
from secondtake_core.criteria import RELEVANCE
from secondtake_core.deadline import Deadline
from secondtake_core.errors import SetupError
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.lane import Lane, Work
from secondtake_core.providers.models import Models, key_problem
from secondtake_core.providers.provider import Prompt
from secondtake_core.store.engine import open_database
from secondtake_core.store.keyed_hash import keyed_hash_for
from secondtake_judge.scoring import score
from secondtake_router.search.index import index_of

_QUESTION = "What is the capital of France? Reply in one word."
_SECONDS = 60


@dataclass(frozen=True)
class Result:
    subject: str
    ok: bool
    detail: str
    judge_method: str | None = None


def run_check(path: Path, as_json: bool) -> bool:
    config = with_embedded_if_keyless(load_config(path))
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    results = [Result("config", True, f"{path}: {', '.join(config.tasks)}"), _check_database(config)]
    results += [
        _check_folder(config, name, task.retrieve.folder)
        for name, task in config.tasks.items()
        if task.retrieve and task.retrieve.folder
    ]
    results += uvloop.run(_check_models(config))
    if config.judge.method == "overlap":
        results.append(Result("judge", True, "scores by word overlap, with no model", Method.Name(METHOD_OVERLAP)))
    ok = all(result.ok for result in results)
    if as_json:
        print(json.dumps({"ok": ok, "checks": [asdict(result) for result in results]}, ensure_ascii=False, indent=2))
    else:
        width = max(len(result.subject) for result in results)
        for result in results:
            print(f"{'ok  ' if result.ok else 'FAIL'}  {result.subject:<{width}}  {result.detail}")
    return ok


def _check_database(config: Config) -> Result:
    try:
        keyed_hash_for(config.database)
        engine = open_database(config.database)
    except SetupError as error:
        return Result("database", False, str(error))
    engine.dispose()
    return Result("database", True, f"{engine.dialect.name}: {engine.url.database}")


def _check_folder(config: Config, task: str, folder: str) -> Result:
    try:
        index = index_of(config.path_of(folder))
    except SetupError as error:
        return Result(f"search {task}", False, str(error))
    return Result(f"search {task}", True, f"{folder}: {len(index.files)} files, index version {index.version}")


async def _check_models(config: Config) -> list[Result]:
    return await asyncio.gather(*(_check_model(config, name) for name in config.models))


async def _check_model(config: Config, name: str) -> Result:
    subject, model = f"model {name}", config.models[name]
    if problem := key_problem(model):
        return Result(subject, False, problem)
    # One call says as much as five.
    settings = config.judge.model_copy(update={"attempts": 1, "samples": 1})
    alone = config.model_copy(update={"models": {name: model}})
    deadline = Deadline.within(_SECONDS)
    unpriced = "" if model.price else "; it has no `price`, so costs will be unknown"
    try:
        async with aclosing(Models(alone, settings, [name], [name])) as models:
            if name not in config.judge_models():
                lane = Lane(models.in_order(())[0], Work(config.generator, deadline, []))
                reply = await lane.attempt(Prompt("", _QUESTION))
                return Result(subject, True, f"{reply.model} answers{unpriced}")
            request = ScoreRequest(answer="Paris.", criteria=[Criterion(name=RELEVANCE)])
            request.inputs.question = _QUESTION
            judged = await score(request, models, settings, deadline)
    except (SetupError, Failure) as error:
        return Result(subject, False, str(error))
    if not judged.scores:
        return Result(subject, False, judged.problem)
    [one] = judged.scores
    how = "token probabilities" if one.method == Method.METHOD_LOGPROBS else f"{config.judge.samples} samples"
    return Result(subject, True, f"{one.model} answers, and judges by {how}{unpriced}", Method.Name(one.method))
