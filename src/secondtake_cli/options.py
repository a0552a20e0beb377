"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigPath = Annotated[Path, typer.Option("--config", envvar="SECONDTAKE_CONFIG", help="The config file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
ConsoleAddress = Annotated[
    str | None, typer.Option(help="The gRPC address of `up` or `serve console`, in place of the config's database.")
]

DEFAULT_CONFIG = Path("secondtake.yaml")
