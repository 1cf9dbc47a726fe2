"""Answering drones' check-ins, and giving leave to launch."""

import asyncio
import logging
from collections import defaultdict

from cgrdqn.errors import BusyError, NotFoundError
from cgrdqn.protocol.flying.briefings import Briefing, CheckIn, Refusal
from cgrdqn_service.archive.kinds import sorties as archived
from cgrdqn_service.metrics import Metrics
from cgrdqn_service.sorties.bookkeeping import after_check_in, landings
from cgrdqn_service.sorties.leave import leave_for
from cgrdqn_service.sorties.reading import ATTEMPTS, CONTENDED, read_situation
from cgrdqn_service.sorties.situation import Situation
from cgrdqn_service.store import Store

log = logging.getLogger(__name__)


class Briefer:
    def __init__(self, store: Store, metrics: Metrics) -> None:
        self._store, self._metrics = store, metrics
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def check_in(self, fleet_id: str, drone: str, sent: CheckIn) -> Briefing:
        situation = await read_situation(self._store, fleet_id, with_drones=False)
        # One whose dock has been taken out of the spec may still be up.
        if drone not in situation.dock_by_drone and drone not in situation.books.ledger.flights:
            raise NotFoundError("no dock of this fleet has a drone of that id")
        await self._store.sorties.check_in(fleet_id, drone, sent)
        if (
            sent.asks_leave
            or sent.flown
            or after_check_in(situation, drone, sent, []) is not situation.books.ledger
        ):
            async with self._turns[
                fleet_id
            ]:  # Drones that launch together would only spoil each other's saves.
                return await self._record(fleet_id, drone, sent)
        return _briefing(situation, drone, sent)

    async def _record(self, fleet_id: str, drone: str, sent: CheckIn) -> Briefing:
        """Record landings, and then any leave. Leave is answered only once it is saved."""
        for _ in range(ATTEMPTS):
            situation = await read_situation(self._store, fleet_id)
            books, landed = situation.books, landings(situation, drone, sent)
            if (ledger := after_check_in(situation, drone, sent, landed)) is not books.ledger:
                await self._store.outbox.post(fleet_id, [archived.entry_of(flight) for flight in landed])
                if await self._store.sorties.save(fleet_id, books, ledger):
                    for flown in (flight.flown for flight in landed if flight.flown):
                        self._metrics.sorties.landed(flown.early)
                continue
            briefing = _briefing(situation, drone, sent)
            if not sent.asks_leave:
                return briefing
            verdict = leave_for(situation, drone, sent)
            if isinstance(verdict, Refusal):
                self._metrics.sorties.asked_leave(verdict.cause)
                return briefing.model_copy(update={"refusal": verdict})
            cleared = ledger.model_copy(update={"flights": ledger.flights | {drone: verdict}})
            if await self._store.sorties.save(fleet_id, books, cleared):
                self._metrics.sorties.asked_leave("given")
                fields = {"event": "leave_given", "fleet": fleet_id, "drone": drone}
                log.info("fleet %s: drone %r may launch %s", fleet_id, drone, verdict.sortie.id, extra=fields)
                return briefing.model_copy(update={"leave": verdict.sortie.id})
        raise BusyError(CONTENDED)


def _briefing(situation: Situation, drone: str, sent: CheckIn) -> Briefing:
    flying = sent.state.sortie if sent.state.phase != "docked" else None
    return Briefing(
        time=situation.now,
        next=next((sortie for sortie in situation.coming if sortie.drone == drone), None),
        recall=situation.recall(drone, flying) if flying else None,
    )
