"""A drone's watches that the service has not yet acknowledged."""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from cgrdqn.agent.slot_time import SlotTime
from cgrdqn.errors import InputError
from cgrdqn.protocol.counting.tracks import (
    MAX_UPLOAD_POINTS,
    MAX_UPLOAD_WATCHES,
    MAX_WATCH_AGE_S,
    SentWatch,
    Watch,
)

log = logging.getLogger(__name__)

MAX_QUEUED_POINTS = 250_000
"""About 35 MB: a quarter of an hour of 50 vehicles at 5 frames a second."""
_BATCH_POINTS = 2_000
"""About 70 kB, so that a backlog leaves room for reports on a narrow link. A larger watch goes alone."""


@dataclass
class _Queued:
    seq: int
    start_s: float
    watch: Watch
    points: int
    sent: SentWatch | None = None


class Outbox:
    """A bounded queue. The oldest watches are dropped first, and their time then counts as unwatched."""

    def __init__(self) -> None:
        self.dropped = 0
        """The number of watches given up: too old, too many, or refused."""
        self._queue: deque[_Queued] = deque()
        self._seq = self._points = 0
        self._added = asyncio.Event()
        self._last_cause = ""

    def __len__(self) -> int:
        return len(self._queue)

    def add(self, watch: Watch, start_s: float) -> None:
        points = len(watch.footprint) + sum(len(track.points) for track in watch.tracks)
        if points > MAX_UPLOAD_POINTS:
            raise InputError(f"a watch has {points:,} points, over {MAX_UPLOAD_POINTS:,}. Send shorter ones")
        self._seq, self._points = self._seq + 1, self._points + points
        self._queue.append(_Queued(self._seq, start_s, watch, points))
        while self._points > MAX_QUEUED_POINTS:
            self._drop_oldest("too many are waiting")
        self._added.set()

    async def wait(self) -> None:
        """Return once it holds a watch."""
        while not self._queue:
            self._added.clear()
            await self._added.wait()

    def batch(self, slot_time: SlotTime, now_s: float) -> tuple[SentWatch, ...]:
        """Return the oldest watches, as many as one request should carry. They stay queued."""
        while self._queue and now_s - self._queue[0].start_s > MAX_WATCH_AGE_S:
            self._drop_oldest(f"they could not be delivered in {MAX_WATCH_AGE_S} s")
        if not slot_time.is_known:
            return ()
        batch: list[SentWatch] = []
        points = 0
        for queued in list(self._queue)[:MAX_UPLOAD_WATCHES]:
            points += queued.points
            if batch and points > _BATCH_POINTS:
                break
            slot, into_slot_ms = slot_time.slot_at(queued.start_s)
            if slot < 0 and not queued.sent:
                self._queue.remove(queued)
                self._points -= queued.points
                self.note_dropped(1, "they began before the fleet did")
                continue
            queued.sent = queued.sent or SentWatch(
                seq=queued.seq, slot=slot, into_slot_ms=into_slot_ms, watch=queued.watch
            )
            batch.append(queued.sent)
        return tuple(batch)

    def remove(self, batch: Sequence[SentWatch]) -> None:
        while self._queue and self._queue[0].seq <= batch[-1].seq:
            self._points -= self._queue.popleft().points

    def note_dropped(self, watches: int, cause: str) -> None:
        """Count them, and log the cause if it changed."""
        self.dropped += watches
        if cause != self._last_cause:
            log.warning("tracks are being dropped: %s", cause)
        self._last_cause = cause

    def _drop_oldest(self, cause: str) -> None:
        self._points -= self._queue.popleft().points
        self.note_dropped(1, cause)
