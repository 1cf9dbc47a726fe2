"""Keeping each docked fleet's plan true. Any replica may do it, since all that it needs is in the store."""

import asyncio
import logging
import time
from contextlib import closing, suppress
from datetime import timedelta
from functools import partial

from cgrdqn.errors import NotFoundError, UnavailableError
from cgrdqn.sorties.upkeep.standing import Standing
from cgrdqn_service.job_process import JobProcess
from cgrdqn_service.metrics import Metrics
from cgrdqn_service.sorties.board import vitals_of
from cgrdqn_service.sorties.bookkeeping import tidied
from cgrdqn_service.sorties.child import repaired
from cgrdqn_service.sorties.dark_drones import ground_dark_drones
from cgrdqn_service.sorties.posing import fingerprint, news_of, problem_of
from cgrdqn_service.sorties.reading import ATTEMPTS, read_situation
from cgrdqn_service.sorties.situation import Situation
from cgrdqn_service.stop import Stop
from cgrdqn_service.store import Store
from cgrdqn_service.store.flying.records import StandingPlan

log = logging.getLogger(__name__)

_REVIEW = timedelta(seconds=10)
"""How often a plan is checked while nothing but batteries and the time have changed."""
_LIMIT_S = 120
_REST_S = 10
"""How long a fleet is left alone after its repair fails."""


class Replanner:
    """Use each from one event loop only."""

    def __init__(self, store: Store, metrics: Metrics) -> None:
        self._store, self._metrics, self._process = store, metrics, JobProcess(_LIMIT_S)
        self._resting_until_s: dict[str, float] = {}

    def close(self) -> None:
        self._process.close()

    async def run(self, replica: str, stop: Stop) -> None:
        """Run until stopped. A repair that is under way is dropped, and the next replica makes it again."""

        async def take_turns() -> None:
            await self._take_turns(replica)

        with closing(self):
            planning = asyncio.create_task(stop.repeat(take_turns, every_s=1))
            await stop.wait()
            planning.cancel()
            await asyncio.wait([planning])

    async def _take_turns(self, replica: str) -> None:
        """Review each live fleet with docks for which this replica is first in line."""
        replicas = await self._store.replicas.get()
        for fleet_id in replicas.fleets if replica in replicas.policies else ():
            if not replicas.place_in_line(replica, fleet_id):
                with suppress(NotFoundError):
                    spec = (await self._store.fleets.get(fleet_id)).spec
                    if spec.docks and not spec.stepped:
                        await self.review(fleet_id)

    async def review(self, fleet_id: str) -> None:
        """Repair the plan if that is due. On failure the old one stands, and each launch is still checked."""
        if time.monotonic() < self._resting_until_s.get(fleet_id, 0):
            return
        try:
            await self._review(fleet_id)
        except (NotFoundError, UnavailableError):
            return
        except Exception:  # One fleet's trouble must not stop the others' plans, or its own slots.
            log.exception(
                "fleet %s: could not plan", fleet_id, extra={"event": "plan_failed", "fleet": fleet_id}
            )
            self._metrics.sorties.failures.inc()
            self._resting_until_s[fleet_id] = time.monotonic() + _REST_S

    async def _review(self, fleet_id: str) -> None:
        situation = await read_situation(self._store, fleet_id)
        if (ledger := tidied(situation)) is not situation.books.ledger:
            await self._store.sorties.save(fleet_id, situation.books, ledger)
            situation = await read_situation(self._store, fleet_id)
        if _is_due(situation) and await ground_dark_drones(self._store, situation):
            situation = await read_situation(self._store, fleet_id)
        before, news = situation.books.plan, news_of(situation)
        if (digest := fingerprint(situation, news)) == before.fingerprint and not _is_due(situation):
            return
        began_s = time.monotonic()
        job = partial(repaired, problem_of(situation), _standing(situation), news)
        standing, reasons = await self._process.run(job)
        after = StandingPlan(
            standing=standing,
            revision=situation.fleet.definition.revision,
            fingerprint=digest,
            checked_at=situation.now,
            reasons=reasons or before.reasons,
        )
        if await self._save(situation, after):
            self._metrics.sorties.repaired(time.monotonic() - began_s, reasons)
            if reasons:
                fields = {"event": "replanned", "fleet": fleet_id}
                log.info("fleet %s: replanned for %s", fleet_id, ", ".join(reasons), extra=fields)

    async def _save(self, planned_in: Situation, plan: StandingPlan) -> bool:
        """Save a plan, unless another was saved meanwhile, or a sortie that it withdraws has launched."""
        fleet_id, read = planned_in.fleet.id, planned_in.books
        kept, vitals = {sortie.id for sortie in plan.standing.sorties}, vitals_of(planned_in, plan)
        for _ in range(ATTEMPTS):
            books = await self._store.sorties.books(fleet_id)
            if (books.run, books.plan_version) != (
                read.run,
                read.plan_version,
            ) or books.spent - read.spent - kept:
                return False
            if await self._store.sorties.save(fleet_id, books, plan, vitals=vitals):
                return True
        return False


def _is_due(situation: Situation) -> bool:
    plan = situation.books.plan
    if not plan.checked_at:
        return True
    return not plan.is_finished and situation.now >= plan.checked_at + _REVIEW


def _standing(situation: Situation) -> Standing:
    """Return the standing plan and any resumed sorties, less those of docks and sites now gone."""
    standing = situation.books.plan.standing
    unplanned = {last.state.sortie for last in situation.heard.values()} - {s.id for s in standing.sorties}
    resumed = [each.sortie for each in situation.books.ledger.flights.values() if each.sortie.id in unplanned]
    sorties = list(filter(situation.is_in_spec, standing.sorties + resumed))
    return standing.model_copy(update={"sorties": sorties})
