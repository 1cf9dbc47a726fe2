"""Keeps every live fleet decided one slot ahead. Any number of replicas may run it at once.

Each fleet has a replica that is first in line. The next two step in, within the same slot, if it does not
claim the slot or does not finish. So a replica that dies costs no slot, and none needs to be elected.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from cgrdqn.errors import NotFoundError, UnavailableError
from cgrdqn_service.decision.decider import Decider
from cgrdqn_service.decision.policies import PolicyKeeper
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.stop import Stop
from cgrdqn_service.store import Store
from cgrdqn_service.store.replicas import Replicas

log = logging.getLogger(__name__)

_BEAT_S = 0.25
_IDLE_S = 5
_CLAIM_AT = (0, 0.1, 0.2)
"""The share of a slot after which the first, second and third replica in line claim the next slot."""
_TAKE_OVER_AT = 0.45
"""The share of a slot after which an uncommitted claim is taken over, in time for drones' retries."""


@dataclass
class SlotLoop:
    store: Store
    decider: Decider
    policies: PolicyKeeper
    on_scans: Callable[[str], None]
    """Called with the fleet's id when this replica has committed one of its slots, and scans wait."""
    stop: Stop
    _replicas: Replicas = field(init=False)
    _store_is_away: bool = False

    async def run(self) -> None:
        """Run until stopped, and return once the decisions under way are committed."""
        followed: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while not self.stop.is_set():
                if await self._beat() and self.policies.has_caught_up:
                    followed = {fleet: task for fleet, task in followed.items() if not task.done()}
                    for fleet in self._replicas.fleets - followed.keys():
                        followed[fleet] = group.create_task(self._follow(fleet))
                await self.stop.sleep(_BEAT_S)
            with suppress(UnavailableError):
                await self.store.replicas.leave(self.decider.replica)

    async def _beat(self) -> bool:
        was_away = self._store_is_away
        try:
            policy = self.policies.current.digest
            self._replicas = await self.store.replicas.beat(self.decider.replica, policy)
            self._store_is_away = False
        except UnavailableError as error:
            self._store_is_away = True
            if not was_away:
                log.error("%s", error, extra={"event": "store_away"})
        if was_away and not self._store_is_away:
            log.info("the store is back", extra={"event": "store_back"})
        return not self._store_is_away

    async def _follow(self, fleet_id: str) -> None:
        retry_s, has_failed = _BEAT_S, False
        while not self.stop.is_set():
            try:
                fleet = await self.store.fleets.get(fleet_id)
                retry_s = min(1, fleet.spec.slot_s / 4)
                await (self.stop.sleep(_IDLE_S) if fleet.spec.stepped else self._take_turn(fleet))
                has_failed = False
            except NotFoundError:
                return
            except UnavailableError as error:
                await self.stop.sleep(retry_s)
                if not (has_failed or self._store_is_away):
                    fields = {"event": "undecided", "fleet": fleet_id}
                    log.error("fleet %s: could not decide: %s", fleet_id, error, extra=fields)
                has_failed = True
            except Exception:  # One fleet's trouble must not stop the others, or its own later slots.
                log.exception("fleet %s: could not decide", fleet_id, extra={"fleet": fleet_id})
                await self.stop.sleep(_IDLE_S)

    async def _take_turn(self, fleet: Fleet) -> None:
        """Try to decide the next slot when this replica's turn comes, and return when that slot begins."""
        slot, slot_s = fleet.clock.slot + 1, fleet.spec.slot_s
        begins_s = time.monotonic() + fleet.clock.starts_in_ms(slot) / 1000
        fields = {"fleet": fleet.id, "slot": slot}
        place = self._replicas.place_in_line(self.decider.replica, fleet.id)
        if fleet.committed_slot > slot:
            message = "fleet %s: the store's clock went back, so drones are off until it catches up"
            log.error(message, fleet.id, extra=fields | {"event": "clock_went_back"})
        elif fleet.committed_slot < slot and place < len(_CLAIM_AT):
            for share, take_over in ((_CLAIM_AT[place], False), (_TAKE_OVER_AT, True)):
                await self.stop.sleep(begins_s - (1 - share) * slot_s - time.monotonic())
                if self.stop.is_set():
                    return
                verdict, has_scans = await self.decider.decide(fleet.id, slot, take_over=take_over)
                if verdict != "claimed_by_another":
                    break
            if verdict == "late" or (verdict == "ok" and begins_s - time.monotonic() < slot_s / 2):
                message = "fleet %s: slot %d was decided late, so drones may miss it"
                log.warning(message, fleet.id, slot, extra=fields | {"event": "late"})
            if has_scans:
                self.on_scans(fleet.id)
        await self.stop.sleep(begins_s - time.monotonic())
