"""A child process at low priority, for work that would hold the interpreter's lock against the slots."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import TypeVar

from cgrdqn.errors import CgrdqnError, InputError, UnavailableError

Result = TypeVar("Result")
_NICENESS, _IDLE_S = 10, 300
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class JobProcess:
    """Runs one job at a time. The child starts when it is needed, and ends when idle, to free its memory."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s, self._turn, self._starting = limit_s, asyncio.Lock(), threading.Lock()
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._idle: asyncio.TimerHandle | None = None

    async def run(self, job: Callable[[], Result]) -> Result:
        """Return the result of `job`, which must pickle, as a `partial` of a module's function does."""
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            try:
                result: Result | Exception = await asyncio.to_thread(self._call, job)
            except BaseException:  # Its answer must not reach the next caller.
                self.close()
                raise
            self._idle = asyncio.get_running_loop().call_later(_IDLE_S, self.close)
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        with self._starting:
            if self._child:
                (child, pipe), self._child = self._child, None
                child.kill()
                child.wait()
                pipe.close()

    def _call(self, job: Callable[[], Result]) -> Result | Exception:
        if self._child and self._child[0].poll() is not None:
            self.close()
        with self._starting:
            _, pipe = self._child = self._child or _start()
        try:
            pipe.send(job)
            if not pipe.poll(self._limit_s):
                raise InputError(f"it took over the limit of {self._limit_s:g} s; ask for less at once")
            result: Result | Exception = pipe.recv()
        except (EOFError, OSError):
            raise UnavailableError(
                "the process that did the work ended, perhaps for lack of memory"
            ) from None
        return result


def _start() -> tuple[subprocess.Popen[bytes], Connection]:
    ours, theirs = Pipe()
    with theirs:
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], env=os.environ | _ONE_THREAD
        )
    return child, ours


def _serve(pipe: Connection) -> None:
    """Run jobs until the parent has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(_NICENESS)
    with suppress(EOFError, OSError):
        while True:
            job = pipe.recv()
            try:
                result = job()
            except CgrdqnError as error:
                result = error
            except Exception:
                result = RuntimeError(traceback.format_exc())
            pipe.send(result)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
