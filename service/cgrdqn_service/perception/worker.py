"""A perception worker: takes raw frames off the queue, runs the detectors, and stores the scans."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from cgrdqn.errors import InputError, NotFoundError, UnavailableError
from cgrdqn.model.settings import Modality
from cgrdqn.perception.scans import Detections
from cgrdqn_service.store import Store
from cgrdqn_service.store.perception.frames import Frame
from cgrdqn_service.store.perception.scans import StoredScan

log = logging.getLogger(__name__)

Finder = Callable[[bytes, Any], Detections]
"""Returns the detections in a frame, given its content and its pose."""
_BEAT_S = 1
_IDLE_S = 0.05
_MAX_DELIVERIES = 3
_STALE_MS = 30_000
"""A frame older than this plus two slots is too old to fuse."""


class Worker:
    def __init__(
        self, store: Store, finders: Mapping[Modality, Finder], find_again: Callable[[], Store] | None = None
    ) -> None:
        """`find_again` is for a store that comes back at another address, as a private one does."""
        self._store, self._finders, self._find_again = store, finders, find_again
        self.name = f"{socket.gethostname():.40}-{secrets.token_hex(2)}"
        self._frame: Frame | None = None
        self._stopping = False

    def stop(self) -> None:
        """Make `run` return once the current frame is done."""
        self._stopping = True

    async def run(self) -> None:
        beating, away = asyncio.create_task(self._send_heartbeats()), None
        while not self._stopping:
            try:
                if away and self._find_again:
                    lost, self._store = self._store, self._find_again()
                    await lost.aclose()
                if away is not False:  # A store that restarts empty has lost the consumer group.
                    await self._store.frames.join(list(self._finders))
                await self._process_one_of_each()
                away = False
            except UnavailableError as error:
                if not away:
                    log.error("%s", error, extra={"event": "store_away"})
                away = True
                await asyncio.sleep(_BEAT_S)
        await beating
        with suppress(UnavailableError):
            await self._store.frames.leave(self.name, list(self._finders))
        await self._store.aclose()

    async def _process_one_of_each(self) -> None:
        """Process at most one frame of each modality, so that neither starves the other."""
        alone, idle = len(self._finders) == 1, True
        for modality in self._finders:
            self._frame = await self._store.frames.take(self.name, modality, wait=alone)
            try:
                if self._frame:
                    idle = False
                    await self._process(self._frame)
            finally:
                self._frame = None
        if idle and not alone:
            await asyncio.sleep(_IDLE_S)

    async def _process(self, frame: Frame) -> None:
        frames, label = self._store.frames, frame.label
        if await self._is_too_late(frame):
            await frames.finish(frame, "expired")
            return
        try:
            if frame.deliveries > _MAX_DELIVERIES:
                raise InputError(f"{_MAX_DELIVERIES} workers in turn stopped while at work on it")
            content = await frames.content(frame)
            found = await asyncio.to_thread(self._finders[label.modality], content, label.info)
        except UnavailableError:
            raise
        except Exception as error:  # Whatever one frame does to a network, the next must still be taken.
            cause = str(error) if isinstance(error, InputError) else f"the detector failed: {error!r}"
            fields = {"event": "frame_set_aside", "fleet": label.fleet}
            log.warning(
                "fleet %s: set aside a frame from %r: %.300s", label.fleet, label.drone, cause, extra=fields
            )
            await frames.set_aside(frame, cause)
        else:
            scan = StoredScan.of_frame(label.drone, label.modality, label.info, found)
            await frames.finish(frame, "processed", scan)

    async def _is_too_late(self, frame: Frame) -> bool:
        try:
            clock = (await self._store.fleets.get(frame.label.fleet)).clock
        except NotFoundError:
            return True
        return clock.now_ms - frame.time_ms > _STALE_MS + 2 * clock.slot_ms

    async def _send_heartbeats(self) -> None:
        while not self._stopping or self._frame:
            with suppress(UnavailableError):
                await self._store.frames.beat(self.name, list(self._finders), self._frame)
            await asyncio.sleep(_BEAT_S)
