"""The tasks being served, each at the version that its config file now gives."""

from pathlib import Path

import structlog

from secondtake_core.config import Config, load_config
from secondtake_core.errors import SetupError
from secondtake_core.versions import Version, resolve, task_named

log = structlog.get_logger()


class Versions:
    def __init__(self, config: Config, path: Path) -> None:
        self._config = config
        self._path = path
        self._resolved: dict[str, Version] = {}
        self._seen: object = None
        self._reload_if_changed()

    def current(self, task: str) -> Version:
        self._reload_if_changed()
        if task not in self._resolved:
            self._resolved[task] = resolve(self._config, task)
        return self._resolved[task]

    def names(self) -> list[str]:
        self._reload_if_changed()
        return list(self._config.tasks)

    def has_model(self, name: str) -> bool:
        return name in self._config.models

    def candidate(self, task: str) -> Version | None:
        self._reload_if_changed()
        candidate = task_named(self._config, task).candidate
        return resolve(self._config, task, candidate) if candidate else None

    def _reload_if_changed(self) -> None:
        try:
            stat = self._path.stat()
            seen = (stat.st_mtime_ns, stat.st_size, stat.st_ino)
            if seen == self._seen:
                return
            self._seen = seen
            # The generator and the judge keep the models that they started with, so only tasks can change.
            config = self._config.model_copy(update={"tasks": load_config(self._path).tasks})
            config.check_model_names()
        except OSError:
            # An editor is between removing the file and writing it again.
            return
        except (SetupError, ValueError) as error:
            log.error("the changed config is invalid; keeping the old one", error=str(error))
            return
        if config.tasks != self._config.tasks:
            self._config, self._resolved = config, {}
            log.info("tasks reloaded; changes to other sections need a restart", tasks=list(config.tasks))
