"""`secondtake init`."""

import json
import shlex
from importlib.resources import files
from pathlib import Path

from secondtake_core.errors import SetupError


def write_starter(path: Path, as_json: bool) -> None:
    if path.exists():
        raise SetupError(f"{path} already exists; it was left as it is")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files("secondtake_cli").joinpath("starter.yaml").read_bytes())
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from None
    if as_json:
        print(json.dumps({"config": str(path)}))
        return
    flag = "" if path == Path("secondtake.yaml") else f" --config {shlex.quote(str(path))}"
    print(f'Wrote {path}. Next:\n  secondtake check{flag}\n  secondtake ask{flag} "Why is the sky blue?"')
