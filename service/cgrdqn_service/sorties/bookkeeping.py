"""How the ledger changes. Each function returns a new one, or the same one if nothing changes."""

from collections.abc import Sized
from datetime import timedelta

from cgrdqn.errors import InputError
from cgrdqn.protocol.flying.briefings import CHECK_IN_S, CheckIn
from cgrdqn.protocol.flying.flights import FlownSortie
from cgrdqn_service.sorties.leave import is_asking_again
from cgrdqn_service.sorties.situation import EARLY, Situation
from cgrdqn_service.store.flying.records import Flight, Ledger

KEPT = timedelta(hours=1)
"""How long an ended flight or directive is kept, so that a late request cannot bring it back."""
_OVERDUE = timedelta(minutes=5)
_AWAITED = timedelta(days=1)
"""How long a drone has to say what happened on a flight."""
_LIFT_OFF = timedelta(minutes=2)
"""The longest that an aircraft may stay in its dock after it is told to launch."""


def after_restart(situation: Situation) -> Ledger:
    """Return the ledger for a new run of Redis, which may have lost its last writes.

    Each sortie that has come due is presumed to have had leave, from the process that last checked in.
    """
    books, now = situation.books, situation.now
    if not books.ledger.run:
        return books.ledger.model_copy(update={"run": books.run})
    flights, ended = dict(books.ledger.flights), list(books.ledger.ended)
    for sortie in (each for each in books.waiting if each.launch - EARLY <= now):
        last = situation.heard.get(sortie.drone)
        instance, seq = (last.instance, last.seq) if last else (None, 0)
        released_by = next((release.author for release in situation.releases(sortie)), None)
        presumed = Flight(
            sortie=sortie,
            instance=instance,
            seq=seq,
            cleared_at=now,
            released_by=released_by,
            is_doubted=True,
        )
        if flights.setdefault(sortie.drone, presumed) is not presumed:
            ended.append(presumed)
    quiet_until = now + timedelta(seconds=2 * CHECK_IN_S)
    changes = {"run": books.run, "quiet_until": quiet_until, "flights": flights, "ended": ended}
    return books.ledger.model_copy(update=changes)


def landings(situation: Situation, drone: str, sent: CheckIn) -> list[Flight]:
    """Return the drone's own flights that a check-in is the first to account for."""
    ledger, accounts = situation.books.ledger, {flown.id: flown for flown in sent.flown}
    own = (
        (f for f in (*ledger.flights.values(), *ledger.ended) if f.sortie.drone == drone) if accounts else ()
    )
    return [
        flight.model_copy(update={"flown": _believed(accounts[flight.sortie.id], flight, situation)})
        for flight in own
        if flight.sortie.id in accounts and not flight.flown
    ]


def after_check_in(situation: Situation, drone: str, sent: CheckIn, landed: list[Flight]) -> Ledger:
    """Return the ledger with these landings, and without a flight whose process shows that it is not up."""
    ledger, flight = _with_ended(situation.books.ledger, landed), situation.books.ledger.flights.get(drone)
    if resumed := _resumed(situation, drone, sent):
        return ledger.model_copy(update={"flights": ledger.flights | {drone: resumed}})
    if not flight or drone not in ledger.flights or sent.state.phase != "docked":
        return ledger
    if sent.instance != flight.instance and _is_of_earlier_run(flight, situation):
        return _with_ended(ledger, [flight])
    if sent.instance != flight.instance or sent.seq <= flight.seq or is_asking_again(flight, sent):
        return ledger
    if sent.launched != flight.sortie.id:
        return _with_ended(ledger, [flight.model_copy(update={"was_unused": True})])
    return _with_ended(ledger, [flight] * (situation.now > flight.cleared_at + _LIFT_OFF))


def tidied(situation: Situation) -> Ledger:
    """Return the ledger without flights that cannot still be up, or records that no longer matter."""
    now, ledger = situation.now, situation.books.ledger
    ledger = _with_ended(
        ledger, [flight for flight in ledger.flights.values() if _is_down(flight, situation)]
    )
    kept: dict[str, Sized] = {
        "ended": [
            f for f in ledger.ended if now < f.sortie.land + (KEPT if f.flown or f.was_unused else _AWAITED)
        ],
        "flown": [each for each in ledger.flown if situation.survey.once_min or now < each.land + KEPT],
        "directives": [d for d in ledger.directives if not d.expires_at or now < d.expires_at + KEPT],
    }
    is_same = all(len(records) == len(getattr(ledger, name)) for name, records in kept.items())
    return ledger if is_same else ledger.model_copy(update=kept)


def _resumed(situation: Situation, drone: str, sent: CheckIn) -> Flight | None:
    """Return the flight that a simulated drone starts on, unless it is known already."""
    sortie, spec = sent.resumed, situation.fleet.spec
    if not (sortie and spec.simulated) or sortie.id in situation.books.spent:
        return None
    sites = {site.id for site in spec.sites}
    is_own = (sortie.drone, sortie.dock) == (drone, situation.dock_by_drone.get(drone))
    is_whole = len(sortie.transits) == len(sortie.visits) + 1 > 1 and sortie.pack < situation.airframe.packs
    if not (is_own and is_whole and all(visit.site in sites for visit in sortie.visits)):
        raise InputError("resumed: expected a whole sortie of this drone, to this fleet's sites")
    return Flight(
        sortie=sortie,
        instance=sent.instance,
        seq=sent.seq,
        cleared_at=situation.now,
        revision=situation.fleet.definition.revision,
    )


def _is_of_earlier_run(flight: Flight, situation: Situation) -> bool:
    """Return whether it is a simulated flight from before the spec was set, as each new run sets it."""
    fleet = situation.fleet
    return fleet.spec.simulated and flight.revision not in (None, fleet.definition.revision)


def _is_down(flight: Flight, situation: Situation) -> bool:
    """Return whether it is overdue and any process says that it is docked, or no battery would last."""
    last = situation.heard.get(flight.sortie.drone)
    if last and last.state.phase == "docked" and last.at > flight.sortie.land + _OVERDUE:
        return True
    return situation.now > flight.cleared_at + situation.endurance


def _with_ended(ledger: Ledger, flights: list[Flight]) -> Ledger:
    if not flights:
        return ledger
    ids = {flight.sortie.id for flight in flights}
    changes = {
        "flights": {drone: each for drone, each in ledger.flights.items() if each.sortie.id not in ids},
        "ended": [*(each for each in ledger.ended if each.sortie.id not in ids), *flights],
        "flown": [*ledger.flown, *(each.flown for each in flights if each.flown)],
    }
    return ledger.model_copy(update=changes)


def _believed(flown: FlownSortie, flight: Flight, situation: Situation) -> FlownSortie:
    """Return a drone's account, held to its own sortie's stations, and to times at which it could be up."""
    sortie = flight.sortie
    launch = max(min(flown.launch, situation.now), sortie.launch - EARLY)
    land = max(min(flown.land, situation.now + EARLY), launch)
    stations = {(visit.site, visit.station) for visit in sortie.visits}
    visits = [
        visit.model_copy(update={"arrive": arrive, "leave": leave})
        for visit in flown.visits
        if (visit.site, visit.station) in stations
        and (arrive := max(visit.arrive, launch)) < (leave := min(visit.leave, land))
    ]
    own = {"drone": sortie.drone, "dock": sortie.dock, "launch": launch, "land": land, "visits": visits}
    return flown.model_copy(update=own)
