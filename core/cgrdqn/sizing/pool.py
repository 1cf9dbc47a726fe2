"""Running many plans, in one process or several."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Protocol, TypeVar

_Result = TypeVar("_Result")


class Start(Protocol):
    def __call__(self, work: Callable[[], _Result]) -> Callable[[], _Result]:
        """Set some work going, and return a function that waits for its result."""


def when_asked(work: Callable[[], _Result]) -> Callable[[], _Result]:
    return cache(work)


@contextmanager
def workers(jobs: int) -> Iterator[Start]:
    if jobs == 1:
        yield when_asked
        return
    ignore_ctrl_c = (signal.SIGINT, signal.SIG_IGN)  # The parent ends the pool.
    with multiprocessing.get_context("spawn").Pool(jobs, signal.signal, ignore_ctrl_c) as pool:
        yield lambda work: pool.apply_async(work).get
