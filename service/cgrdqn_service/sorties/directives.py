"""Giving and cancelling operators' directives."""

import secrets
from datetime import datetime, timedelta

from cgrdqn.errors import BusyError, ConflictError, NotFoundError
from cgrdqn.protocol.access import Principal
from cgrdqn.protocol.flying.directives import Directive, DirectiveRequest, Scope
from cgrdqn_service.sorties.reading import ATTEMPTS, CONTENDED, read_situation
from cgrdqn_service.sorties.situation import GRACE, Situation
from cgrdqn_service.store import Store

MAX_DIRECTIVES = 2_000
_AUDITED = {"id", "kind", "scope", "assume_calm", "drone", "launch"}


class DirectiveControl:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def give(self, fleet_id: str, request: DirectiveRequest, by: Principal) -> Directive:
        directive_id = request.id or secrets.token_hex(4)
        for _ in range(ATTEMPTS):
            situation = await read_situation(self._store, fleet_id)
            if earlier := _find(situation, directive_id):
                if (earlier.kind, earlier.scope, earlier.reason) != (
                    request.kind,
                    request.scope,
                    request.reason,
                ):
                    raise ConflictError("another directive already has that id")
                return earlier
            made, ledger = _drafted(situation, directive_id, request, by), situation.books.ledger
            facts = made.model_dump(mode="json", include={*_AUDITED, "expires_at", "sorties"})
            entry = await self._store.audit.entry(by, "directive_given", made.summary, made.reason, **facts)
            ledger = ledger.model_copy(update={"directives": [*ledger.directives, made]})
            if await self._store.sorties.save(fleet_id, situation.books, ledger, entry):
                return made
        raise BusyError(CONTENDED)

    async def cancel(self, fleet_id: str, directive_id: str, reason: str, by: Principal) -> Directive:
        for _ in range(ATTEMPTS):
            situation = await read_situation(self._store, fleet_id, with_drones=False)
            if not (directive := _find(situation, directive_id)):
                raise NotFoundError("this fleet has no such directive, or it ended over an hour ago")
            if not directive.holds_at(situation.now):
                return directive
            ended = directive.model_copy(update={"expires_at": situation.now, "cancelled_by": by.name})
            ledger = situation.books.ledger
            directives = [ended if each is directive else each for each in ledger.directives]
            facts = ended.model_dump(mode="json", include=_AUDITED)
            entry = await self._store.audit.entry(by, "directive_cancelled", ended.summary, reason, **facts)
            ledger = ledger.model_copy(update={"directives": directives})
            if await self._store.sorties.save(fleet_id, situation.books, ledger, entry):
                return ended
        raise BusyError(CONTENDED)


def _find(situation: Situation, directive_id: str) -> Directive | None:
    return next((each for each in situation.books.ledger.directives if each.id == directive_id), None)


def _drafted(situation: Situation, directive_id: str, request: DirectiveRequest, by: Principal) -> Directive:
    scope, now, sorties = request.scope, situation.now, []
    if scope.drone and scope.drone not in situation.dock_by_drone:
        raise NotFoundError("no dock of this fleet has a drone of that id")
    if scope.dock and scope.dock not in situation.dock_by_drone.values():
        raise NotFoundError("no such dock in this fleet")
    # Releases have only half of the room, so that they can never keep a fleet from being grounded.
    if len(situation.books.ledger.directives) >= (
        limit := MAX_DIRECTIVES // (1 + (request.kind == "release"))
    ):
        raise ConflictError(
            f"the fleet has {limit:,} directives in force or ended in the last hour, the limit"
        )
    expires_at = now + timedelta(seconds=request.expires_in_s) if request.expires_in_s else None
    if request.kind == "recall":
        sorties, expires_at = _airborne_sorties(situation, scope), now + situation.endurance
    elif scope.sortie:
        expires_at = min(filter(None, (expires_at, _last_chance(situation, scope.sortie))))
    known = (*situation.coming, *(flight.sortie for flight in situation.books.ledger.flights.values()))
    named = next((sortie for sortie in known if sortie.id == scope.sortie), None)
    return Directive(
        **request.model_dump(include={"kind", "scope", "assume_calm", "reason"}),
        id=directive_id,
        author=by.name,
        starts_at=now,
        expires_at=expires_at,
        sorties=sorties,
        drone=named.drone if named else None,
        launch=named.launch if named else None,
    )


def _last_chance(situation: Situation, sortie_id: str) -> datetime:
    if not (sortie := next((each for each in situation.coming if each.id == sortie_id), None)):
        raise NotFoundError(
            "no such sortie is waiting. It has launched, or been replaced: look at the plan again"
        )
    return sortie.launch + GRACE


def _airborne_sorties(situation: Situation, scope: Scope) -> list[str]:
    flights, docks = situation.books.ledger.flights, situation.dock_by_drone
    up = {(flight.sortie.id, drone) for drone, flight in flights.items()}
    up |= {
        (last.state.sortie or "", drone)
        for drone, last in situation.heard.items()
        if last.state.phase != "docked"
    }
    found = sorted(
        {sortie for sortie, drone in up if sortie and scope.covers(sortie, drone, docks.get(drone, ""))}
    )
    if scope.sortie and not found:
        raise NotFoundError("no such sortie is in the air")
    return found
