"""Deciding one slot: claim and read, schedule under a deadline, commit."""

import asyncio
import logging
import math
import os
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from cgrdqn.scheduling.margin import Margin
from cgrdqn.scheduling.registry import built_in
from cgrdqn_service.decision.achieved import Unclosed
from cgrdqn_service.decision.policies import PolicyKeeper
from cgrdqn_service.decision.state import Observation
from cgrdqn_service.decision.work import Work
from cgrdqn_service.faults import log_changes
from cgrdqn_service.metrics import Metrics
from cgrdqn_service.store import Store
from cgrdqn_service.store.decisions import Claim, Commit
from cgrdqn_service.store.fleets import stored_spec
from cgrdqn_service.store.scripts import Decided

log = logging.getLogger(__name__)

_DEADLINE_SLOTS = 0.25
"""The scheduler's time limit. It leaves the fallback as long again before drones ask for leases."""
_STEPPED_DEADLINE_S = 20
"""Generous, since no drone waits in real time and a run must be repeatable on a busy machine."""
_THREADS = min(32, (os.cpu_count() or 1) + 4)
_TURN_S = 0.01
"""Decisions compute one at a time, as threads that contend for the GIL waste much of their time on it. One
that takes longer than this goes on beside the next, so that a slow or large fleet holds up no other."""


class Decider:
    def __init__(self, store: Store, policies: PolicyKeeper, metrics: Metrics, replica: str) -> None:
        self._store, self._policies, self._metrics, self.replica = store, policies, metrics, replica
        # Threads of their own, so that a stuck scheduler cannot starve the fallback.
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="scheduler")
        self._unfinished: set[Future[tuple[Observation, Commit]]] = set()
        self._turns = defaultdict[asyncio.AbstractEventLoop, asyncio.Lock](asyncio.Lock)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def decide(self, fleet_id: str, slot: int, *, take_over: bool) -> Decided:
        """Decide and commit `slot`, starting over if the spec changes. Return the store's verdict."""
        began_s, decisions = time.monotonic(), self._store.decisions
        claim = await decisions.claim(fleet_id, slot, self.replica, take_over=take_over)
        if not isinstance(claim, Claim):
            return Decided(claim)
        while (decided := await self._attempt(claim)).verdict == "stale":
            claim = await decisions.claim(fleet_id, slot, self.replica, take_over=True)
            if not isinstance(claim, Claim):
                decided = Decided(claim)
                break
        self._metrics.decided(decided.verdict, time.monotonic() - began_s)
        return decided

    async def _attempt(self, claim: Claim) -> Decided:
        fleet_id, spec, policy = claim.fleet, stored_spec(claim.read), self._policies.current
        unclosed, scheduler = (
            await Unclosed.read(self._store.history, claim),
            built_in(spec.scheduler, policy),
        )
        limit_s = _STEPPED_DEADLINE_S if spec.stepped else _DEADLINE_SLOTS * spec.slot_s
        work = Work(claim, unclosed, self.replica, policy.digest, scheduler, limit_s)
        try:
            seen, commit = await self._in_time(work)
        except Exception as error:
            is_late = isinstance(error, TimeoutError)
            if not is_late and work.due_s == math.inf:  # It was not the scheduler that failed.
                raise
            fallback = f"{scheduler.name} {'was late' if is_late else 'failed'}"
            fields = {"event": "fallback", "fleet": fleet_id, "slot": claim.slot}
            message = "fleet %s, slot %d: %s (%r); using margin"
            log.warning(message, fleet_id, claim.slot, fallback, error, extra=fields)
            stand_in = replace(work, scheduler=Margin(), limit_s=math.inf, fallback=fallback)
            seen, commit = await asyncio.to_thread(stand_in.run)

        decided = await self._store.decisions.commit(commit)
        if decided.verdict == "ok":
            log_changes(fleet_id, claim.memory.faults, seen.faults)
            await self._store.drones.flag(fleet_id, [(drone, "excess_power") for drone in seen.overclaiming])
        return decided

    async def _in_time(self, work: Work) -> tuple[Observation, Commit]:
        """Run `work` in its turn. Raise `TimeoutError` if its scheduler is late, or no thread takes it up."""
        work.due_s = time.monotonic() + work.limit_s
        async with self._turns[
            asyncio.get_running_loop()
        ]:  # Stepped fleets are decided on the requests' loop.
            self._unfinished.add(submitted := self._threads.submit(work.run))
            submitted.add_done_callback(self._unfinished.discard)
            job = asyncio.wrap_future(submitted)
            if len(self._unfinished) <= _THREADS:  # Otherwise it is queued, perhaps behind stuck schedulers.
                await asyncio.wait([job], timeout=_TURN_S)
        while not job.done():
            if (left_s := work.due_s - time.monotonic()) <= 0:
                job.cancel()
                raise TimeoutError
            await asyncio.wait([job], timeout=min(left_s, work.limit_s))
        return job.result()
