"""A child process of low priority, for work that must not hold the GIL that decisions need."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

Given = TypeVar("Given")
Result = TypeVar("Result")


class SideProcess:
    """It starts with its first job, and again with the next one if it has died."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    async def run(self, job: Callable[[Given], Result], given: Given) -> Result:
        self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _settle_in)
        try:
            return await asyncio.wrap_future(self._pool.submit(job, given))
        except BrokenProcessPool:
            self.close()
            raise

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._pool = None


def _settle_in() -> None:
    os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches it too, but its parent decides.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Exit once the parent has, which the pool does not see to if the parent is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
