"""`secondtake rollout`."""

from typing import Annotated

import typer

from secondtake_cli.options import (
    DEFAULT_CONFIG,
    AnyTask,
    AsJson,
    ConfigPath,
    ConsoleAddress,
    OneTask,
)
lazy from secondtake_cli.rollout import Rollout

app = typer.Typer(
    help="Bring a task's candidate to its callers: gate, shadow, canary, all.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def start(
    shadow: Annotated[
        float, typer.Option(min=0, max=100, metavar="PERCENT", help="How much of the traffic to shadow.")
    ] = 10,
    skip_gate: Annotated[bool, typer.Option("--skip-gate", help="Go ahead with no golden gate.")] = False,
    task: OneTask = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run the golden gate, unless it has just passed, and begin with shadow."""
    raise typer.Exit(0 if Rollout(config, address, as_json).start(task, shadow / 100, skip_gate) else 1)


@app.command()
def status(
    task: AnyTask = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show each task's latest rollout, old against new."""
    Rollout(config, address, as_json).status(task)


@app.command()
def advance(
    force: Annotated[
        bool, typer.Option("--force", help="Leave shadow although the candidate was worse there.")
    ] = False,
    task: OneTask = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Go on to the next stage: 5%, 25%, 50% of users, then all."""
    Rollout(config, address, as_json).advance(task, force)


@app.command()
def abort(
    reason: Annotated[str, typer.Option(help="For the rollout's history.")] = "",
    task: OneTask = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Give all traffic back to the base version."""
    Rollout(config, address, as_json).abort(task, reason)
