"""`secondtake golden`."""

from pathlib import Path
from typing import Annotated

import typer

from secondtake_cli.options import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigPath,
    ConsoleAddress,
    OneTask,
)
lazy from secondtake.v1.golden_pb2 import AddCaseRequest, Expected
lazy from secondtake_cli.golden import Golden

app = typer.Typer(
    help="Each task's golden set, and runs of versions against it.", no_args_is_help=True, rich_markup_mode=None
)

Fresh = Annotated[bool, typer.Option("--fresh", help="Do not resume an interrupted run.")]


@app.command()
def add(
    group: Annotated[int, typer.Argument(min=0, max=2**31 - 1, help="A group of failures, whose latest is taken.")] = 0,
    request_id: Annotated[str, typer.Option(help="Any answer, in place of a group.")] = "",
    reference: Annotated[str, typer.Option(help="A right answer.")] = "",
    must: Annotated[list[str] | None, typer.Option(help="A fact that it must state. Repeatable.")] = None,
    must_not: Annotated[list[str] | None, typer.Option(help="One that it must not. Repeatable.")] = None,
    should_find: Annotated[list[str] | None, typer.Option(help="A document's id or title. Repeatable.")] = None,
    should_abstain: Annotated[bool, typer.Option("--should-abstain", help="It must abstain.")] = False,
    fields: Annotated[str, typer.Option(metavar="JSON", help="Fields that its JSON must have.")] = "",
    note: Annotated[str, typer.Option(help="For people.")] = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Make a case of a failure, with what is expected of its answer."""
    expected = Expected(
        reference=reference,
        must=must,
        must_not=must_not,
        should_find=should_find,
        should_abstain=should_abstain,
        fields_json=fields,
    )
    Golden(config, address, as_json).add(
        AddCaseRequest(group=group, request_id=request_id, expected=expected, note=note)
    )


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="JSON Lines or CSV. Images are looked for beside it.")],
    replace: Annotated[bool, typer.Option("--replace", help="Remove the cases that it lacks.")] = False,
    task: OneTask = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Add a file's cases, and overwrite those with the same ids."""
    Golden(config, address, as_json).import_file(task, file, replace)


@app.command()
def export(
    file: Annotated[
        Path, typer.Argument(help="CSV if it ends in .csv, or else JSON Lines; - is standard output.")
    ] = Path("-"),
    task: OneTask = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Write the set to a file."""
    Golden(config, address, as_json).export(task, file)


@app.command("list")
def list_cases(
    task: OneTask = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show the set's cases."""
    Golden(config, address, as_json).cases(task)


@app.command()
def remove(
    case_id: Annotated[str, typer.Argument(metavar="ID")],
    task: OneTask = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Take a case out of the set."""
    Golden(config, address, as_json).remove(task, case_id)


@app.command()
def run(
    version: Annotated[str, typer.Option(help="live, candidate, or a version's hash.")] = "live",
    fresh: Fresh = False,
    task: OneTask = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Put a version through the set, with no cache. An interrupted run is resumed."""
    Golden(config, address, as_json).run(task, version, "", fresh)


@app.command()
def gate(
    version: Annotated[str, typer.Option(help="The new version: candidate, live, or a hash.")] = "candidate",
    base: Annotated[str, typer.Option(help="The old one, whose criteria judge both.")] = "live",
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML to this file.")] = None,
    markdown: Annotated[Path | None, typer.Option(help="Write a report for a pull request to this file.")] = None,
    fresh: Fresh = False,
    task: OneTask = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Compare two versions case by case. Exits with 1 if a case is broken or could not be judged."""
    passed = Golden(config, address, as_json).run(task, version, base or "live", fresh, junit, markdown)
    raise typer.Exit(0 if passed else 1)


@app.command()
def runs(
    task: OneTask = "",
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """List the runs so far."""
    Golden(config, address, as_json).runs(task)


@app.command()
def show(
    run: Annotated[int, typer.Argument(min=1, max=2**31 - 1, help="The run's number.")],
    address: ConsoleAddress = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show a run again."""
    Golden(config, address, as_json).show(run)
