"""Whether the store is ready, at a cost that does not grow with how often that is asked."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from cgrdqn.errors import UnavailableError

_FRESH_S = 0.5


class Readiness:
    def __init__(self, probe: Callable[[], Awaitable[object]]) -> None:
        self._probe = probe
        self._latest: asyncio.Task[str | None] | None = None
        self._stale_at_s = 0.0

    async def check(self) -> None:
        """Raise UnavailableError if the latest probe failed. Callers within half a second share one."""
        if self._latest is None or (self._latest.done() and time.monotonic() > self._stale_at_s):
            self._latest, self._stale_at_s = asyncio.create_task(self._fault()), time.monotonic() + _FRESH_S
        if fault := await asyncio.shield(self._latest):
            raise UnavailableError(fault)

    async def _fault(self) -> str | None:
        try:
            await self._probe()
        except UnavailableError as error:
            return str(error)
        return None
