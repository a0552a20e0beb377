"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigPath = Annotated[Path, typer.Option("--config", envvar="SECONDTAKE_CONFIG", help="The config file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
ConsoleAddress = Annotated[
    str | None, typer.Option(help="The gRPC address of `up` or `serve console`, in place of the config's database.")
]
AnyTask = Annotated[str, typer.Option("--task", "-t", help="Only this task.")]
OneTask = Annotated[str, typer.Option("--task", "-t", help="The task; by default the only one.")]
FirstDay = Annotated[str, typer.Option("--from", metavar="DAY", help="By default 6 days before the last.")]
LastDay = Annotated[str, typer.Option("--to", metavar="DAY", help="Such as 2027-01-05; by default today.")]

DEFAULT_CONFIG = Path("secondtake.yaml")
