"""Deciding one slot: read, schedule under a deadline, commit."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from cgrdqn.model.arrays import Ints
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.explain import explain
from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.registry import built_in
from cgrdqn.scheduling.scheduler import Myopic, Scheduler
from cgrdqn_service.observation import observe
from cgrdqn_service.store import Store
from cgrdqn_service.store.history import Span
from cgrdqn_service.store.records import SlotSchedule

log = logging.getLogger(__name__)

_DEADLINE_SLOTS = 0.25
"""This leaves the fallback as long again, before drones start to ask for their leases."""
_STEPPED_DEADLINE_S = 20
"""Nobody is waiting in real time, and a run must repeat on a busy machine."""


class Decider:
    def __init__(self, store: Store, policy: Policy) -> None:
        self._store, self._policy = store, policy
        # Threads of their own, so that a stuck scheduler cannot starve the fallback.
        self._threads = ThreadPoolExecutor(thread_name_prefix="scheduler")

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def decide(self, fleet_id: str, slot: int) -> str:
        """Tries to commit `slot`, starting over if the spec changes meanwhile. Returns the verdict."""
        while (verdict := await self._attempt(fleet_id, slot)) == "stale":
            pass
        return verdict

    async def _attempt(self, fleet_id: str, slot: int) -> str:
        fleet, drones, memory = await self._store.fleets.get_whole(fleet_id)
        if fleet.committed_slot >= slot:
            return "taken"
        spec = fleet.spec
        histories = await self._store.history.load(fleet_id, [drone.id for drone in drones], Span(limit=2))
        observation = await asyncio.to_thread(observe, fleet, drones, histories, memory, slot)
        state = observation.state

        scheduler, fallback = built_in(spec.scheduler, self._policy), None
        deadline_s = _STEPPED_DEADLINE_S if spec.stepped else _DEADLINE_SLOTS * spec.slot_s
        try:
            async with asyncio.timeout(deadline_s):
                levels = await asyncio.wrap_future(self._threads.submit(_checked, scheduler, state))
        except Exception as error:
            fallback = f"{scheduler.name} {'was late' if isinstance(error, TimeoutError) else 'failed'}"
            log.warning("fleet %s, slot %d: %s (%r); using myopic", fleet_id, slot, fallback, error)
            scheduler = Myopic()
            levels = await asyncio.to_thread(_checked, scheduler, state)

        schedule = SlotSchedule(
            **dict(await asyncio.to_thread(explain, state, levels, scheduler.name)),
            slot=slot,
            starts_at=fleet.clock.start_of(slot),
            policy=self._policy.digest if isinstance(scheduler, CgrDqn) else None,
            fallback=fallback,
        )
        return await self._store.fleets.commit(
            fleet, schedule, observation.memory_after(schedule, spec.slot_s)
        )


def _checked(scheduler: Scheduler, state: FleetState) -> Ints:
    levels = scheduler.decide(state)
    if not state.allows(levels):
        raise ValueError(f"{scheduler.name} chose a schedule that is not allowed")
    return levels
