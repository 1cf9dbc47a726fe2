"""The signal that ends a replica's background loops."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from cgrdqn.errors import UnavailableError

log = logging.getLogger(__name__)


class Stop(asyncio.Event):
    async def sleep(self, seconds: float) -> None:
        """Wait for `seconds`, or until stopped."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.wait()

    async def repeat(self, job: Callable[[], Awaitable[object]], every_s: float) -> None:
        """Run `job` over and over until stopped, whether or not the store is available."""
        while not self.is_set():
            try:
                await job()
            except UnavailableError:
                pass  # The slot loop logs that once.
            except Exception:  # It must not end the loops beside it.
                log.exception("%s failed", job.__qualname__)
            await self.sleep(every_s)
