"""The command line. What a command needs is imported when it runs, so that `--help` is quick."""

import enum
import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from secondtake_cli.options import (
    DEFAULT_CONFIG,
    AnyTask,
    AsJson,
    ConfigPath,
    ConsoleAddress,
    FirstDay,
    LastDay,
    OneTask,
)
from secondtake_cli.process import allow_more_sockets
from secondtake_cli.subcommands import failures, golden, rollout
lazy from secondtake import InvalidRequest, SecondtakeError
lazy from secondtake.v1.console_pb2 import Scope
lazy from secondtake_cli.ask import run_ask
lazy from secondtake_cli.batch.command import Options as BatchOptions
lazy from secondtake_cli.batch.command import run_batch
lazy from secondtake_cli.cache import run_drop
lazy from secondtake_cli.calibration.command import Options as CalibrateOptions
lazy from secondtake_cli.calibration.command import run_calibrate
lazy from secondtake_cli.check import run_check
lazy from secondtake_cli.drills.command import run_drills
lazy from secondtake_cli.forget import run_forget
lazy from secondtake_cli.guard import run_guard
lazy from secondtake_cli.init import write_starter
lazy from secondtake_cli.operating import Target
lazy from secondtake_cli.request_file import gather_request
lazy from secondtake_cli.serve import Wiring, run_serve, run_up
lazy from secondtake_cli.simulate import run_simulator
lazy from secondtake_cli.stats import run_stats
lazy from secondtake_cli.trace import run_trace

app = typer.Typer(
    help="LLM answers that are judged before they are returned.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(failures.app, name="failures")
app.add_typer(golden.app, name="golden")
app.add_typer(rollout.app, name="rollout")

Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs tokens.")]
ConsolePort = Annotated[int, typer.Option(min=0, max=65535, help="The port of the console's pages and /metrics.")]
HttpPort = Annotated[
    int | None, typer.Option(min=0, max=65535, help="Serve the router's OpenAI-compatible front here.")
]
Caller = Annotated[str | None, typer.Option(help="Whose, where several callers have used this id.")]


class Service(enum.StrEnum):
    router = "router"
    generator = "generator"
    judge = "judge"
    console = "console"


PORTS = {Service.router: 50051, Service.generator: 50052, Service.judge: 50053, Service.console: 50054}
CONSOLE_PORT = 8050


@app.command()
def init(config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Write a config file to start from."""
    write_starter(config, as_json)


@app.command()
def check(config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Check the config, the database and the keys, with one small call to each model."""
    raise typer.Exit(0 if run_check(config, as_json) else 1)


@app.command()
def ask(
    question: Annotated[str | None, typer.Argument(help="The user's question.")] = None,
    task: Annotated[str | None, typer.Option("--task", "-t", help="The task; by default the only one.")] = None,
    request_file: Annotated[
        Path | None,
        typer.Option("--input", "-i", help="A JSON file with the request: question, variables, documents and so on."),
    ] = None,
    variables: Annotated[str | None, typer.Option(metavar="JSON", help="The variables, as a JSON object.")] = None,
    documents: Annotated[
        list[Path] | None, typer.Option("--document", "-d", help="A text file to answer from. Repeatable.")
    ] = None,
    images: Annotated[list[Path] | None, typer.Option("--image", help="An image file. Repeatable.")] = None,
    request_id: Annotated[str | None, typer.Option(help="Repeating an id returns the stored answer.")] = None,
    address: Annotated[str | None, typer.Option(help="A running router, in place of starting the services.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Get one answer, and show its takes and their scores."""
    given = {"task": task, "question": question, "documents": documents, "images": images, "request_id": request_id}
    run_ask(gather_request(request_file, variables, given), config, address, as_json)


@app.command()
def batch(
    file: Annotated[Path, typer.Argument(help="JSON Lines or CSV. Columns other than a request's own are variables.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="CSV if it ends in .csv; by default JSON Lines on standard output."),
    ] = None,
    task: OneTask = "",
    at_once: Annotated[int, typer.Option(min=1, max=1000, help="How many rows are in flight.")] = 32,
    fresh: Annotated[bool, typer.Option("--fresh", help="Do not resume an unfinished batch.")] = False,
    address: Annotated[str | None, typer.Option(help="A running router, in place of starting the services.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line a row, also with --output.")] = False,
) -> None:
    """Answer every row of a file, behind live traffic. After a kill, the same command resumes.

    Exits with 1 if a row was wrong, or no model answered or judged it.
    """
    raise typer.Exit(0 if run_batch(BatchOptions(file, output, task, at_once, fresh, address, config, as_json)) else 1)


@app.command()
def guard(
    file: Annotated[Path, typer.Argument(help="JSON Lines, CSV, or one text a line; - is standard input.")],
    task: Annotated[str | None, typer.Option("--task", "-t", help="Whose policy; by default the only task's.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line a row.")] = False,
) -> None:
    """Try the guards on a file, with no server and no model.

    A row is `text` (a request), or `question`, `context` and `answer` (an answer with its source).
    """
    run_guard(file, _if_needed(config, task), task, as_json)


@app.command()
def stats(
    task: AnyTask = "",
    version: Annotated[str, typer.Option(help="Only this version.")] = "",
    first_day: FirstDay = "",
    last_day: LastDay = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show how live traffic is going: in all, and by day, task and version."""
    run_stats(
        Target(config, address), Scope(first_day=first_day, last_day=last_day, task=task, version=version), as_json
    )


@app.command()
def trace(
    request_id: str,
    caller: Caller = None,
    full: Annotated[bool, typer.Option("--full", help="Show whole prompts and every candidate.")] = False,
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Draw all that happened for one answer."""
    run_trace(Target(config, address), request_id, caller, full, as_json)


@app.command()
def forget(
    user_id: str,
    caller: Caller = None,
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Erase one user's answers, feedback, cache entries and golden cases."""
    run_forget(Target(config, address), user_id, caller, as_json)


@app.command()
def calibrate(
    file: Annotated[Path | None, typer.Argument(help="JSON Lines or CSV: question, context, answer and label.")] = None,
    feedback: Annotated[bool, typer.Option("--feedback", help="Use users' thumbs in place of a file.")] = False,
    task: Annotated[
        str | None, typer.Option("--task", "-t", help="Whose criteria; by default the only task's.")
    ] = None,
    criterion: Annotated[str | None, typer.Option(help="By default the one that the label's column names.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=2, help="Use only so many of the file's rows, drawn at random.")
    ] = None,
    at_once: Annotated[int, typer.Option(min=1, max=256, help="How many answers are judged at a time.")] = 8,
    plot: Annotated[Path | None, typer.Option(help="Write the ROC curves to this SVG file.")] = None,
    address: Annotated[str | None, typer.Option(help="A running judge, in place of starting one.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Measure the judge against labelled answers, and suggest thresholds."""
    if bool(file) == feedback:
        raise InvalidRequest("FILE", "give either a file of labelled answers or --feedback")
    run_calibrate(
        CalibrateOptions(file, task, criterion, limit, at_once, plot, address), _if_needed(config, task), as_json
    )


@app.command()
def drop_cache(
    task: Annotated[str, typer.Option("--task", "-t", help="Drop all of this task's entries.")] = "",
    request_id: Annotated[str, typer.Option(help="Drop the entry that this request made or was answered from.")] = "",
    address: Annotated[str | None, typer.Option(help="A running router, in place of the config's database.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Stop a task's answers, or one answer, from being reused."""
    run_drop(config, address, task, request_id, as_json)


@app.command()
def up(
    grpc_port: Annotated[int, typer.Option(min=0, max=65535, help="The router's port.")] = PORTS[Service.router],
    http_port: HttpPort = None,
    console_port: ConsolePort = CONSOLE_PORT,
    host: Host = "127.0.0.1",
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run the router, the generator, the judge and the console in one process."""
    run_up(config, host, grpc_port, console_port, http_port, as_json)


@app.command()
def serve(
    service: Service,
    host: Host = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 50051 to 50054, in the order above.")
    ] = None,
    console_port: ConsolePort = CONSOLE_PORT,
    http_port: HttpPort = None,
    health_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve gRPC health checks here too, with no TLS.")
    ] = None,
    metrics_port: Annotated[int | None, typer.Option(min=0, max=65535, help="Serve Prometheus metrics here.")] = None,
    router_address: Annotated[
        str, typer.Option(envvar="SECONDTAKE_ROUTER_ADDRESS", help="Where the console finds routers.")
    ] = f"127.0.0.1:{PORTS[Service.router]}",
    generator_address: Annotated[
        str, typer.Option(envvar="SECONDTAKE_GENERATOR_ADDRESS", help="Where the router finds generators.")
    ] = f"127.0.0.1:{PORTS[Service.generator]}",
    judge_address: Annotated[
        str, typer.Option(envvar="SECONDTAKE_JUDGE_ADDRESS", help="Where the router and the console find judges.")
    ] = f"127.0.0.1:{PORTS[Service.judge]}",
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run one service."""
    port = PORTS[service] if port is None else port
    wiring = Wiring(
        host, port, console_port, http_port, metrics_port, health_port, router_address, generator_address, judge_address
    )
    run_serve(service, config, wiring, as_json)


@app.command()
def simulate(
    script: Annotated[Path | None, typer.Option(help="A YAML file of rules: replies, delays and faults.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port, on loopback.")] = 8099,
    config: Annotated[Path, typer.Option("--config", hidden=True)] = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run an OpenAI- and Anthropic-compatible server with scripted replies and faults."""
    run_simulator(script, port, as_json)


@app.command()
def drill(
    names: Annotated[list[str] | None, typer.Argument(help="Such as 500s or hang; by default all but flaky.")] = None,
    task: Annotated[str | None, typer.Option("--task", "-t", help="The task; by default the only one.")] = None,
    request_file: Annotated[Path | None, typer.Option("--input", "-i", help="A request to send, as for ask.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Rehearse outages on your own config, with the simulator in the place of every model."""
    run_drills(config, gather_request(request_file, None, {"task": task}), names or [], as_json)


def _if_needed(config: Path, task: str | None) -> Path | None:
    """For a command that has defaults to go by when there is no config."""
    return None if config == DEFAULT_CONFIG and not task and not config.exists() else config


def main() -> None:
    # gRPC's C core would otherwise write lines of its own to standard error.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Importing makes many objects and no garbage, and the default threshold has them all walked again and again.
    gc.set_threshold(20_000)
    allow_more_sockets()
    try:
        app(prog_name="secondtake")
    except Exception as error:
        if not isinstance(error, SecondtakeError):
            raise
        print("error:", *str(error).split(), file=sys.stderr)
        sys.exit(1)
    finally:
        # Or the interpreter walks all that was imported once more, as it exits.
        gc.freeze()
