"""Batching what arrives for a fleet in one turn of the event loop, so that a burst costs less."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class _Batch(Generic[Item, Result]):
    items: list[Item]
    results: asyncio.Task[Sequence[Result]]
    size: int = 0


class Batcher(Generic[Item, Result]):
    def __init__(
        self, handle: Callable[[str, list[Item]], Awaitable[Sequence[Result]]], max_size: int
    ) -> None:
        """`handle` returns a result for each item. An item over `max_size` gets a batch to itself."""
        self._handle, self._max_size = handle, max_size
        self._open: dict[str, _Batch[Item, Result]] = {}

    async def add(self, fleet: str, item: Item, size: int = 1) -> Result:
        batch = self._open.get(fleet)
        if not batch or batch.size + size > self._max_size:
            items: list[Item] = []
            batch = self._open[fleet] = _Batch(items, asyncio.create_task(self._close_and_run(fleet, items)))
        place = len(batch.items)
        batch.items.append(item)
        batch.size += size
        return (await batch.results)[place]

    async def _close_and_run(self, fleet: str, items: list[Item]) -> Sequence[Result]:
        """Close the batch and handle it. As a task it starts a turn later, once the burst has joined."""
        if self._open[fleet].items is items:
            del self._open[fleet]
        return await self._handle(fleet, items)
