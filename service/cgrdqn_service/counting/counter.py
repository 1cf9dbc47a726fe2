"""Counting the sites that are due. Any number of replicas may do so at once."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial

from cgrdqn.errors import NotFoundError, UnavailableError
from cgrdqn_service.counting.recount import Job
from cgrdqn_service.job_process import JobProcess
from cgrdqn_service.metrics import Metrics
from cgrdqn_service.store import Store
from cgrdqn_service.store.counting.work import DueSite, Recount

log = logging.getLogger(__name__)

_LIMIT_S = 120
_TURN_S = 1
"""How long one fleet's sites are counted before the next fleet's, or a stop."""


class Counter:
    def __init__(self, store: Store, metrics: Metrics) -> None:
        self._store, self._metrics, self._process = store, metrics, JobProcess(_LIMIT_S)
        self._seen_slots: dict[str, int] = {}

    def close(self) -> None:
        self._process.close()

    async def take_turns(self) -> None:
        """Give each fleet that has work a turn."""
        fleets = await self._store.counting.fleets()
        self._seen_slots = {name: self._seen_slots.get(name, -1) for name in fleets}
        for fleet_id in fleets:
            try:
                await self._take_turn(fleet_id)
            except NotFoundError:
                await self._store.counting.claim(fleet_id)  # That takes it off the list.
            except UnavailableError:
                raise
            except Exception:  # One fleet's trouble must not stop the others' counts.
                log.exception("fleet %s: could not count", fleet_id, extra={"fleet": fleet_id})

    async def catch_up(self, fleet_id: str) -> None:
        """Count all of a stepped fleet's sites that are due. On failure they stay for the next step."""
        with suppress(NotFoundError, UnavailableError):
            while due := await self._store.counting.claim(fleet_id):
                await self._count(fleet_id, due)

    async def _take_turn(self, fleet_id: str) -> None:
        """Count a live fleet's due sites, or preview those of a stepped fleet that has paused.

        A preview writes bins and changes nothing else, so that a stepped run repeats whenever it pauses.
        """
        fleet, ends_s = await self._store.fleets.get(fleet_id), time.monotonic() + _TURN_S
        is_preview, slot_before = fleet.spec.stepped, self._seen_slots[fleet_id]
        self._seen_slots[fleet_id] = fleet.clock.slot
        if is_preview and fleet.clock.slot != slot_before:
            return
        while time.monotonic() < ends_s:
            if not (due := await self._store.counting.claim(fleet_id, is_preview=is_preview)):
                return
            await self._count(fleet_id, due, is_preview=is_preview)

    async def _count(self, fleet_id: str, due: DueSite, *, is_preview: bool = False) -> None:
        began_s, fleet = time.monotonic(), await self._store.fleets.get(fleet_id)
        recount = Recount(done=list(due.marks))
        for given, site in zip(fleet.spec.sites, fleet.counted_sites, strict=True):
            if site.id == due.id:
                job = Job(site, bool(given.legs), due)
                watches = await self._store.tracks.believed(fleet_id, site.id, job.minutes_to_read())
                run = asyncio.to_thread if fleet.spec.stepped else self._process.run
                recount = await run(partial(job.run, watches))
        await self._store.counting.save(fleet, due, recount, is_preview=is_preview)
        for failure in recount.failures:
            fields = {"event": "count_failed", "fleet": fleet_id, "site": due.id}
            log.error("fleet %s, site %r: %.300s", fleet_id, due.id, failure, extra=fields)
        self._metrics.counted(
            time.monotonic() - began_s, (due.now_ms - due.due_ms) / 1000, len(recount.failures)
        )
