"""Deciding one slot: claim, read, schedule under a deadline, commit."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor

from cgrdqn.model.arrays import Ints
from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.forcing import decide_under, explain_under
from cgrdqn.scheduling.margin import Margin
from cgrdqn.scheduling.registry import built_in
from cgrdqn.scheduling.scheduler import Scheduler
from cgrdqn_service.decision.achieved import Ended
from cgrdqn_service.decision.policies import PolicyKeeper
from cgrdqn_service.decision.state import Observation, observe
from cgrdqn_service.faults import log_changes
from cgrdqn_service.metrics import Metrics
from cgrdqn_service.store import Store
from cgrdqn_service.store.decisions import Commit
from cgrdqn_service.store.history import Span
from cgrdqn_service.store.scripts import DecisionVerdict

log = logging.getLogger(__name__)

_DEADLINE_SLOTS = 0.25
"""The scheduler's time limit. It leaves the fallback as long again before drones ask for leases."""
_STEPPED_DEADLINE_S = 20
"""Generous, since no drone waits in real time and a run must be repeatable on a busy machine."""


class Decider:
    def __init__(self, store: Store, policies: PolicyKeeper, metrics: Metrics, replica: str) -> None:
        self._store, self._policies, self._metrics, self.replica = store, policies, metrics, replica
        # Threads of their own, so that a stuck scheduler cannot starve the fallback.
        self._threads = ThreadPoolExecutor(thread_name_prefix="scheduler")

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def decide(self, fleet_id: str, slot: int, *, take_over: bool) -> DecisionVerdict:
        """Decide and commit `slot`, starting over if the spec changes. Return the store's verdict."""
        began_s = time.monotonic()
        verdict = await self._store.decisions.claim(fleet_id, slot, self.replica, take_over=take_over)
        if verdict != "ok":
            return verdict
        while (verdict := await self._attempt(fleet_id, slot)) == "stale":
            pass
        self._metrics.decided(verdict, time.monotonic() - began_s)
        return verdict

    async def _attempt(self, fleet_id: str, slot: int) -> DecisionVerdict:
        whole, policy = await self._store.fleets.get_whole(fleet_id), self._policies.current
        fleet, spec = whole.fleet, whole.fleet.spec
        histories = await self._store.history.load(fleet_id, [d.id for d in whole.drones], Span(limit=2))
        observation = await asyncio.to_thread(observe, whole, histories, slot, fleet.steering_in(slot))
        ended = await Ended.read(self._store.history, observation, slot)

        scheduler, fallback = built_in(spec.scheduler, policy), None
        deadline_s = _STEPPED_DEADLINE_S if spec.stepped else _DEADLINE_SLOTS * spec.slot_s
        try:
            async with asyncio.timeout(deadline_s):
                levels = await asyncio.wrap_future(
                    self._threads.submit(_allowed_levels, scheduler, observation)
                )
        except Exception as error:
            fallback = f"{scheduler.name} {'was late' if isinstance(error, TimeoutError) else 'failed'}"
            fields = {"event": "fallback", "fleet": fleet_id, "slot": slot}
            log.warning(
                "fleet %s, slot %d: %s (%r); using margin", fleet_id, slot, fallback, error, extra=fields
            )
            scheduler = Margin()
            levels = await asyncio.to_thread(_allowed_levels, scheduler, observation)

        def build_commit() -> Commit:
            schedule = SlotSchedule(
                **dict(explain_under(observation.state, levels, scheduler.name, observation.orders)),
                slot=slot,
                starts_at=fleet.clock.start_of(slot),
                policy=policy.digest if isinstance(scheduler, CgrDqn) else None,
                fallback=fallback,
                replica=self.replica,
                overrides=tuple(observation.overrides),
            )
            return observation.commit(schedule, ended.closing())

        verdict = await self._store.decisions.commit(await asyncio.to_thread(build_commit))
        if verdict == "ok":
            log_changes(fleet_id, whole.memory.faults, observation.faults)
            await self._store.drones.flag(fleet_id, [(d, "excess_power") for d in observation.overclaiming])
        return verdict


def _allowed_levels(scheduler: Scheduler, observation: Observation) -> Ints:
    levels = decide_under(scheduler, observation.state, observation.orders)
    if not observation.state.allows(levels):
        raise ValueError(f"{scheduler.name} chose a schedule that is not allowed")
    return levels
