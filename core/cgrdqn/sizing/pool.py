"""Flying many flights, in one process or several."""

import multiprocessing
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from cgrdqn.scheduling.warm_up import compile_search
from cgrdqn.sizing.check import Fly
from cgrdqn.sizing.flights import fly


@contextmanager
def flying(jobs: int) -> Iterator[Fly]:
    """One pool for the whole search, since a worker takes seconds to start."""
    if jobs == 1:
        yield partial(map, fly)
        return
    compile_search()  # Once, before the workers would each do it.
    ignore_ctrl_c = (signal.SIGINT, signal.SIG_IGN)  # The parent ends the pool.
    with multiprocessing.get_context("spawn").Pool(jobs, signal.signal, ignore_ctrl_c) as pool:
        yield partial(pool.imap, fly)
