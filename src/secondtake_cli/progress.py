"""What the services are doing while `ask` waits, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from rich.console import Console
from rich.text import Text
from structlog.typing import EventDict


@contextmanager
def progress(first: str) -> Iterator[None]:
    """A spinner on a terminal, and plain lines elsewhere. It takes the place of the services' logs."""
    console = Console(stderr=True, soft_wrap=True)
    with console.status(Text(first)) as status:

        def show(_logger: object, level: str, event: EventDict) -> EventDict:
            if "take" in event:
                line = Text(f"{event['event'].capitalize()} take {event['take']}")
                status.update(line) if console.is_terminal else console.print(line)
            elif level == "error":
                console.print(Text(" ".join(map(str, event.values()))))
            raise structlog.DropEvent

        structlog.configure(processors=[show])
        yield
