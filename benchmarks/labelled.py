"""Labelled JSON Lines files, in two halves: one to tune on and one to report."""

import json
import sys
import zlib
from pathlib import Path


def read(path: Path) -> list[dict]:
    if not path.is_file():
        sys.exit(f"{path} is missing; give DATA=folder, with the files that docs/figures.md lists")
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def half(folder: Path, name: str, tuning: bool) -> list[dict]:
    """Rows of one template or group stay together."""

    def key(row: dict) -> str:
        return str(next(row[field] for field in ("template", "group", "text", "a") if field in row))

    return [row for row in read(folder / f"{name}.jsonl") if (zlib.crc32(key(row).encode()) % 2 == 0) == tuning]
