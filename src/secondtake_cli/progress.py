"""What a command shows while it waits, on standard error."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager

import structlog
from rich import progress as bars
from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from structlog.typing import EventDict

from secondtake import Answer, Delta, Event, Progress, Restart, Unavailable
from secondtake_cli.show import plain


def log_only_errors() -> None:
    """For a command that runs the services itself: what went wrong with an attempt is in its answer."""
    console = Console(stderr=True, soft_wrap=True)

    def show(_logger: object, level: str, event: EventDict) -> EventDict:
        if level == "error":
            console.print(plain(" ".join(map(str, event.values()))))
        raise structlog.DropEvent

    structlog.configure(processors=[show])


@contextmanager
def progress_bar(doing: str, note: Callable[[], str] = str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of how many are done, of how many. With no terminal, it prints a line at each tenth."""
    console, tenths = Console(stderr=True), {0}
    columns = (
        bars.TextColumn(doing),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.fields[note]}"),
    )
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        line = bar.add_task(doing, total=None, note="")

        def show(done: int, total: int) -> None:
            bar.update(line, completed=done, total=total, note=note())
            if not console.is_terminal and (tenth := 10 * done // max(total, 1)) not in tenths:
                tenths.add(tenth)
                console.print(f"{doing}: {done} of {total} {note()}".strip(), highlight=False)

        yield show


async def watch(events: AsyncIterator[Event]) -> Answer:
    """On a terminal, the stage and the text so far, wiped at the end. Elsewhere, a line for each stage."""
    console, spinner, text = Console(stderr=True, soft_wrap=True), Spinner("dots"), ""
    with Live(spinner, console=console, transient=True) as live:
        async for event in events:
            match event:
                case Progress():
                    spinner.update(text=plain(f"{event.stage.capitalize()} take {event.take}"))
                    if not console.is_terminal:
                        console.print(spinner.text)
                case Delta():
                    text += event.text
                case Restart():
                    text = ""
                case Answer():
                    return event
            live.update(Group(plain(text), spinner))
    raise Unavailable("the stream ended with no answer")
