"""Reading the config file."""

import os
from pathlib import Path

from secondtake_core.config.root import Config
from secondtake_core.config.tasks import UNCHECKED_TASKS
from secondtake_core.errors import SetupError
from secondtake_core.yaml_file import read_yaml

DATABASE_VARIABLE = "SECONDTAKE_DATABASE"
_SQLITE = "sqlite:///"


def load_config(path: Path, check_tasks: bool = True) -> Config:
    """Raises SetupError with one line that names the file, the key and the cause."""
    if not path.exists():
        raise SetupError(f"{path}: no such file; `secondtake init` writes one, and --config names another")
    config = read_yaml(path, Config, None if check_tasks else UNCHECKED_TASKS)
    database = os.environ.get(DATABASE_VARIABLE) or config.database
    if database.startswith(_SQLITE) and ":memory:" not in database:
        database = _SQLITE + str(path.absolute().parent / database.removeprefix(_SQLITE))
    elif not database.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        where = DATABASE_VARIABLE if os.environ.get(DATABASE_VARIABLE) else f"{path}: database"
        raise SetupError(f"{where}: must be sqlite:///path/to/file.db or postgresql://user@host/name")
    spool, redis = (
        os.environ.get("SECONDTAKE_SPOOL") or config.spool,
        os.environ.get("SECONDTAKE_REDIS") or config.redis,
    )
    return config.model_copy(update={"database": database, "spool": spool, "redis": redis}).beside(path)
