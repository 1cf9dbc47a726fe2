"""Heavy work for requests, kept from crowding out the fleets' decisions."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from cgrdqn.errors import BusyError

Result = TypeVar("Result")
_MAX_WAITING = 64


class JobQueue:
    """One job at a time, with a bounded queue."""

    def __init__(self, jobs: str) -> None:
        self._jobs, self._lock, self._waiting = jobs, asyncio.Lock(), 0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._waiting >= _MAX_WAITING:
            raise BusyError(f"{_MAX_WAITING} {self._jobs} are already waiting, the limit")
        self._waiting += 1
        try:
            async with self._lock:
                yield
        finally:
            self._waiting -= 1

    async def run(self, job: Callable[[], Result]) -> Result:
        """Run `job` in a thread, after the jobs ahead of it."""
        async with self.turn():
            return await asyncio.to_thread(job)
