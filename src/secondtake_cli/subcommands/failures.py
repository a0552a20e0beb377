"""`secondtake failures`."""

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
)
lazy from secondtake_cli.failures import Failures

app = typer.Typer(help="Answers that failed, grouped by what they ask.", no_args_is_help=True, rich_markup_mode=None)

Group = Annotated[int, typer.Argument(min=1, max=2**31 - 1, help="The group's number.")]
_CAUSES = "search_missed, no_document, model_erred, out_of_scope, system_error or unknown"


@app.command("list")
def list_groups(
    state: Annotated[str, typer.Option(help="open, fixed, ignored or all.")] = "open",
    cause: Annotated[str, typer.Option(help=f"Only {_CAUSES}.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many groups.")] = 20,
    task: AnyTask = "",
    first_day: FirstDay = "",
    last_day: LastDay = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show the groups that failed most: the week's work list."""
    Failures(config, address, as_json).top(task, first_day, last_day, state, cause, limit)


@app.command()
def show(
    group: Group,
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show a group's latest failures, and what users said."""
    Failures(config, address, as_json).show(group)


@app.command()
def mark(
    group: Group,
    state: Annotated[str, typer.Argument(help="open, fixed or ignored.")] = "",
    cause: Annotated[str, typer.Option(help=f"Correct its cause: {_CAUSES}.")] = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Set a group's state, or correct its cause."""
    Failures(config, address, as_json).mark(group, state, cause)


@app.command()
def causes(
    task: AnyTask = "",
    first_day: FirstDay = "",
    last_day: LastDay = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show each cause's share, and its change from the week before."""
    Failures(config, address, as_json).causes(task, first_day, last_day)


@app.command()
def classify(
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Have the judge find causes now. A running console does so by itself."""
    Failures(config, address, as_json).classify()


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="The CSV file to write; - is standard output.")] = Path("-"),
    cause: Annotated[str, typer.Option(help=f"One of {_CAUSES}.")] = "no_document",
    task: AnyTask = "",
    first_day: FirstDay = "",
    last_day: LastDay = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Write the open questions that no document answers, for whoever writes the content."""
    Failures(config, address, as_json).export(file, task, first_day, last_day, cause)
