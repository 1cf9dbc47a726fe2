"""Keeps every live fleet decided one slot ahead. Any number of replicas may run it at once.

Each fleet has a replica that is first in line. The next two step in, within the same slot, if it does not
claim the slot or does not finish. So a replica that dies costs no slot, and none needs to be elected.
"""

import asyncio
import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

from cgrdqn.errors import NotFoundError, UnavailableError
from cgrdqn_service.decision.decider import Decider
from cgrdqn_service.decision.policies import PolicyKeeper
from cgrdqn_service.perception.fuser import Fuser
from cgrdqn_service.store import Store
from cgrdqn_service.store.records import Fleet
from cgrdqn_service.store.replicas import Replicas

log = logging.getLogger(__name__)

_BEAT_S = 0.25
_IDLE_S = 5
_CLAIM_AT = (0, 0.1, 0.2)
"""How far into a slot each place in line tries to claim the next."""
_INSIST_AT = 0.45
"""A claim that has come to nothing by now is taken over, in time for the drones' last call."""


class SlotLoop:
    def __init__(self, store: Store, decider: Decider, fuser: Fuser, policies: PolicyKeeper) -> None:
        self._store, self._decider, self._policies = store, decider, policies
        self._fuser = fuser
        self._fusing: dict[str, asyncio.Task[None]] = {}
        self._roster: Replicas
        self._stopping = asyncio.Event()
        self._away = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """On an event loop of its own, so that no decision queues behind requests.

        It ends once the decisions under way are committed.
        """
        loop = asyncio.new_event_loop()
        with closing(loop), ThreadPoolExecutor(1, thread_name_prefix="slots") as thread:
            ended = thread.submit(loop.run_until_complete, self._run())
            try:
                yield
            finally:
                loop.call_soon_threadsafe(self._stopping.set)
            ended.result()

    async def _run(self) -> None:
        followed: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_expiring_frames())
            while not self._stopping.is_set():
                if await self._beat():
                    followed = {fleet: task for fleet, task in followed.items() if not task.done()}
                    for fleet in self._roster.fleets - followed.keys():
                        followed[fleet] = group.create_task(self._follow(fleet))
                await self._pause(_BEAT_S)
            with suppress(UnavailableError):
                await self._store.replicas.leave(self._decider.replica)
        await asyncio.gather(*self._fusing.values())
        await self._store.aclose()

    async def _keep_expiring_frames(self) -> None:
        while not self._stopping.is_set():
            with suppress(UnavailableError):
                await self._store.frames.expire()
            await self._pause(1)

    async def _beat(self) -> bool:
        was_away = self._away
        try:
            self._roster = await self._store.replicas.beat(
                self._decider.replica, self._policies.current.digest
            )
            await self._policies.follow(self._roster.policy_in_use)
            self._away = False
        except UnavailableError as error:
            self._away = True
            if not was_away:
                log.error("%s", error, extra={"event": "store_away"})
        if was_away and not self._away:
            log.info("the store is back", extra={"event": "store_back"})
        return not self._away

    async def _follow(self, fleet_id: str) -> None:
        retry_s = _BEAT_S
        while not self._stopping.is_set():
            try:
                fleet = await self._store.fleets.get(fleet_id)
                retry_s = min(1, fleet.spec.slot_s / 4)
                await (self._pause(_IDLE_S) if fleet.spec.stepped else self._see_slot_out(fleet))
            except NotFoundError:
                return
            except UnavailableError:
                await self._pause(retry_s)
            except Exception:  # One fleet's trouble must not stop the others, or its own later slots.
                log.exception("fleet %s: could not decide", fleet_id, extra={"fleet": fleet_id})
                await self._pause(_IDLE_S)

    async def _see_slot_out(self, fleet: Fleet) -> None:
        """Takes this replica's turns at deciding the next slot, and returns when that slot begins."""
        slot, slot_s = fleet.clock.slot + 1, fleet.spec.slot_s
        begins_s = time.monotonic() + fleet.clock.starts_in_ms(slot) / 1000
        fields = {"fleet": fleet.id, "slot": slot}
        place = self._roster.place_in_line(self._decider.replica, fleet.id)
        if fleet.committed_slot > slot:
            message = "fleet %s: the store's clock went back, so drones are off until it catches up"
            log.error(message, fleet.id, extra=fields | {"event": "clock_went_back"})
        elif fleet.committed_slot < slot and place < len(_CLAIM_AT):
            for share, insist in ((_CLAIM_AT[place], False), (_INSIST_AT, True)):
                await self._pause(begins_s - (1 - share) * slot_s - time.monotonic())
                if self._stopping.is_set():
                    return
                if (verdict := await self._decider.decide(fleet.id, slot, insist=insist)) != "claimed":
                    break
            if verdict == "late" or (verdict == "ok" and begins_s - time.monotonic() < slot_s / 2):
                message = "fleet %s: slot %d was decided late, so drones may miss it"
                log.warning(message, fleet.id, slot, extra=fields | {"event": "late"})
            if verdict == "ok" and fleet.id not in self._fusing:
                self._fusing[fleet.id] = asyncio.create_task(self._fuse(fleet.id))
        await self._pause(begins_s - time.monotonic())

    async def _fuse(self, fleet_id: str) -> None:
        """The replica that decided does it, in a task that no decision waits for."""
        await self._fuser.catch_up(fleet_id)
        del self._fusing[fleet_id]

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stopping.wait()
