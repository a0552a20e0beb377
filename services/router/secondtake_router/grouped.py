"""Doing for many callers at once what costs the same for one: a trip to the database."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

_LARGEST_GROUP = 200
# Once callers overlap, a rest lets larger groups form. A lone caller never waits.
_REST_WHEN_BUSY = 0.01


class Grouped[Item, Result]:
    """One task does all the work, each time for whatever came in while it did the last."""

    def __init__(self, work: Callable[[list[Item]], Awaitable[Sequence[Result]]]) -> None:
        """`work` gives a result for each item, in their order."""
        self._work = work
        self._queue: asyncio.Queue[tuple[Item, asyncio.Future[Result | Exception]]] = asyncio.Queue()
        self._worker = asyncio.create_task(self._keep_working())

    def add(self, item: Item) -> asyncio.Future[Result | Exception]:
        """The item is worked on whether or not anyone waits for it."""
        outcome = asyncio.Future[Result | Exception]()
        self._queue.put_nowait((item, outcome))
        return outcome

    async def result(self, item: Item) -> Result:
        if isinstance(outcome := await self.add(item), Exception):
            raise outcome
        return outcome

    async def aclose(self) -> None:
        await self._queue.join()
        self._worker.cancel()

    async def _keep_working(self) -> None:
        while True:
            if 1 < await self._work_on_a_group() + self._queue.qsize() < _LARGEST_GROUP:
                await asyncio.sleep(_REST_WHEN_BUSY)

    async def _work_on_a_group(self) -> int:
        """Returns its size."""
        group = [await self._queue.get()]
        while not self._queue.empty() and len(group) < _LARGEST_GROUP:
            group.append(self._queue.get_nowait())
        results: list[Result | Exception]
        try:
            results = [*await self._work([item for item, _ in group])]
        except Exception as error:  # Whatever it is, the callers must hear of it and the worker must go on.
            results = [error] * len(group)
        for (_, outcome), result in zip(group, results, strict=True):
            if not outcome.cancelled():
                outcome.set_result(result)
            self._queue.task_done()
        return len(group)
