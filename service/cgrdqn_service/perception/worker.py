"""A perception worker: takes raw frames off the queue, runs the networks, and files what they find."""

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
from cgrdqn_service.store.frames import Frame
from cgrdqn_service.store.scans import StoredScan

log = logging.getLogger(__name__)

Finder = Callable[[bytes, Any], Detections]
"""From a frame's content and its pose."""
_BEAT_S = 1
_IDLE_S = 0.05
_MOST_DELIVERIES = 3
_STALE_MS = 30_000
"""Past this, and two slots, fusion would no longer take the frame's look."""


class Worker:
    def __init__(self, store: Store, finders: Mapping[Modality, Finder]) -> None:
        self._store, self._finders = store, finders
        self.name = f"{socket.gethostname():.40}-{secrets.token_hex(2)}"
        self._frame: Frame | None = None
        self._stopping = False

    def stop(self) -> None:
        """`run` then ends, once the frame at hand is done."""
        self._stopping = True

    async def run(self) -> None:
        beating, away = asyncio.create_task(self._keep_beating()), None
        while not self._stopping:
            try:
                if away is not False:  # A store that comes back empty has forgotten the group.
                    await self._store.frames.join(list(self._finders))
                await self._take_turns()
                away = False
            except UnavailableError as error:
                if not away:
                    log.error("%s", error, extra={"event": "store_away"})
                away = True
                await asyncio.sleep(_BEAT_S)
        await beating
        await self._store.aclose()

    async def _take_turns(self) -> None:
        """A frame of each modality, so that neither starves the other."""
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
            if frame.deliveries > _MOST_DELIVERIES:
                raise InputError(f"{_MOST_DELIVERIES} workers in turn stopped while at work on it")
            found = await asyncio.to_thread(
                self._finders[label.modality], await frames.content(frame), label.info
            )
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
            await frames.finish(
                frame, "processed", StoredScan.of_frame(label.drone, label.modality, label.info, found)
            )

    async def _is_too_late(self, frame: Frame) -> bool:
        try:
            clock = (await self._store.fleets.get(frame.label.fleet)).clock
        except NotFoundError:
            return True
        return clock.now_ms - frame.time_ms > _STALE_MS + 2 * clock.slot_ms

    async def _keep_beating(self) -> None:
        while not self._stopping or self._frame:
            with suppress(UnavailableError):
                await self._store.frames.beat(self.name, list(self._finders), self._frame)
            await asyncio.sleep(_BEAT_S)
