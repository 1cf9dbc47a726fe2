"""Decodes frames in a thread, while the last ones are being searched."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Self

from cgrdqn.video.frames import Frame

_CLOCK_FRAMES = 100


class FrameReader:
    """An iterator over `frames`. If they are `live`, it drops those that it is too slow for."""

    def __init__(self, frames: Iterable[Frame], *, live: bool) -> None:
        self.dropped = 0
        self._live, self._is_over = live, False
        self._waiting: Frame | None = None
        self._failure: Exception | None = None
        self._starts_s: deque[float] = deque(maxlen=_CLOCK_FRAMES)
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._read, args=(frames,), daemon=True)
        self._thread.start()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_over)
            frame, self._waiting = self._waiting, None
            self._changed.notify_all()
        if not frame:
            raise self._failure or StopIteration
        return frame

    def age_s(self, time_s: float) -> float:
        """Return how long ago a live video showed this time, going by the recent frame that came soonest."""
        with self._changed:
            return time.monotonic() - min(self._starts_s) - time_s

    def close(self) -> None:
        self._end()
        self._thread.join(1)  # A silent stream cannot be interrupted.

    def _read(self, frames: Iterable[Frame]) -> None:
        try:
            for frame in frames:
                with self._changed:
                    self._starts_s.append(time.monotonic() - frame.time_s)
                    self._changed.wait_for(lambda: self._live or not self._waiting or self._is_over)
                    if self._is_over:
                        return
                    self.dropped += self._waiting is not None
                    self._waiting = frame
                    self._changed.notify_all()
        except Exception as error:  # Raised in the thread that takes the frames.
            self._failure = error
        finally:
            self._end()

    def _end(self) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify_all()


def paced(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Yield a recording's frames as fast as they were taken."""
    start_s = time.monotonic()
    for frame in frames:
        time.sleep(max(start_s + frame.time_s - time.monotonic(), 0))
        yield frame
