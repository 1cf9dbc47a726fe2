"""A fleet's sorties, put together for operators."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from cgrdqn.protocol.flying.flights import LINK_LOST_S
from cgrdqn.protocol.flying.sortie_board import (
    Charging,
    ComingGap,
    DockedDrone,
    ShownSortie,
    SortieBoard,
    SortieState,
)
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn_service.sorties.bookkeeping import KEPT
from cgrdqn_service.sorties.charging import charging_of
from cgrdqn_service.sorties.situation import Situation
from cgrdqn_service.store.flying.records import Books, Flight, SortieVitals, StandingPlan

_QUIET = timedelta(seconds=LINK_LOST_S)
_UNCHECKED = timedelta(minutes=3)
_UP = ("cleared", "airborne", "unconfirmed")


def board_of(situation: Situation, *, only_up: bool = False) -> SortieBoard:
    spec, plan, now_s = situation.fleet.spec, situation.books.plan, situation.now.timestamp()
    sorties = sorted(_sorties(situation), key=lambda sortie: (sortie.launch, sortie.drone))
    unreleased = [sortie.launch for sortie in sorties if sortie.state == "advice"]
    return SortieBoard(
        time=situation.now,
        simulated=spec.simulated,
        docks=list(spec.docks),
        zones=[zone for zone in spec.zones if zone.in_force(now_s, now_s + 1)],
        drones=[_drone(situation, drone) for drone in situation.dock_by_drone],
        airborne=len(situation.airborne),
        max_airborne=situation.max_airborne,
        wind=situation.wind,
        sorties=[sortie for sortie in sorties if not only_up or sortie.state in _UP],
        charging=[] if only_up else list(_charging(situation, sorties)),
        unreleased=len(unreleased),
        first_unreleased_at=min(unreleased, default=None),
        gaps=[] if only_up else _gaps(situation),
        directives=situation.directives,
        planned_at=datetime.fromtimestamp(plan.standing.planned_s, UTC) if plan.checked_at else None,
        planned_until=datetime.fromtimestamp(plan.standing.until_s, UTC) if plan.checked_at else None,
        replanned_for=list(plan.reasons),
        notes=list(_notes(situation)),
    )


def vitals_of(situation: Situation, plan: StandingPlan) -> SortieVitals:
    after = replace(situation, books=Books(plan=plan, ledger=situation.books.ledger))
    return SortieVitals(
        airborne_drones=len(after.airborne),
        unreleased_sorties=sum(_waiting_state(after, sortie) == "advice" for sortie in after.coming),
        coming_gap_seconds=sum((gap.until - gap.since).total_seconds() for gap in _gaps(after)),
        wind_unknown=after.wind.is_doubtful,
        plan_checked_timestamp_seconds=after.now.timestamp(),
    )


def _sorties(situation: Situation) -> Iterator[ShownSortie]:
    ledger = situation.books.ledger
    for flight in ledger.ended:
        if flight.flown and situation.now < flight.flown.land + KEPT:
            yield ShownSortie(**dict(flight.sortie), state="landed", flown=flight.flown)
    for drone, flight in ledger.flights.items():
        recall = situation.recall(drone, flight.sortie.id)
        state, back_at = _flight_state(situation, flight), recall and _back_at(flight.sortie, recall.at)
        yield ShownSortie(**dict(flight.sortie), state=state, recall=recall, back_at=back_at)
    for sortie in situation.coming:
        yield ShownSortie(**dict(sortie), state=_waiting_state(situation, sortie))


def _back_at(sortie: Sortie, turns_at: datetime) -> datetime:
    leaves_at = max((visit.leave for visit in sortie.visits), default=sortie.land)
    return sortie.land - max(timedelta(), leaves_at - turns_at)


def _charging(situation: Situation, sorties: list[ShownSortie]) -> Iterator[Charging]:
    by_drone = defaultdict(list)
    for sortie in sorties:
        by_drone[sortie.drone].append(sortie)
    for drone in situation.dock_by_drone:
        yield from charging_of(drone, situation.airframe, by_drone[drone], situation.heard.get(drone))


def _flight_state(situation: Situation, flight: Flight) -> SortieState:
    last = situation.heard.get(flight.sortie.drone)
    if not last or situation.now > last.at + _QUIET:
        return "unconfirmed"
    if last.state.phase != "docked" and last.state.sortie == flight.sortie.id:
        return "airborne"
    return "cleared" if last.instance == flight.instance and not flight.is_doubted else "unconfirmed"


def _waiting_state(situation: Situation, sortie: Sortie) -> SortieState:
    if situation.barring(sortie.drone):
        return "held"
    return "released" if situation.fleet.spec.simulated or situation.releases(sortie) else "advice"


def _drone(situation: Situation, drone: str) -> DockedDrone:
    last, dock = situation.heard.get(drone), situation.dock_by_drone[drone]
    said = (
        last.state.model_dump(include={"phase", "battery_pct", "sortie"}) | {"heard_at": last.at}
        if last
        else {}
    )
    return DockedDrone(id=drone, dock=dock, **said, unavailable=_why_unavailable(situation, drone))


def _why_unavailable(situation: Situation, drone: str) -> str | None:
    if barring := situation.barring(drone):
        return f"{'held' if barring.kind == 'hold' else 'grounded'} by {barring.author}: {barring.reason}"
    if not (last := situation.heard.get(drone)):
        return "it has never checked in"
    if situation.now > last.at + _QUIET:
        return "it has not checked in lately"
    if not (last.state.drone_fit and last.state.dock_fit):
        return f"the {'dock' if last.state.drone_fit else 'drone'} is not fit to fly"
    return "another process has just used its id" if situation.now < last.contested_until else None


def _gaps(situation: Situation) -> list[ComingGap]:
    all_held = all(map(situation.barring, situation.dock_by_drone))
    return [
        ComingGap(
            site=gap.site,
            since=max(gap.since, situation.now),
            until=gap.until,
            cause="held" if all_held and gap.cause == "too_few_drones" else gap.cause,
        )
        for gap in situation.books.plan.standing.gaps
        if gap.until > situation.now
    ]


def _notes(situation: Situation) -> Iterator[str]:
    plan, wind = situation.books.plan, situation.wind
    if wind.is_doubtful:
        assumed = (
            "is over 90 minutes old, and the plan holds it"
            if wind.stale
            else "is unknown, and the plan assumes calm"
        )
        needs = " Nothing launches until it is reported, or under a release that assumes calm."
        yield f"The wind {assumed}." + needs * (not situation.fleet.spec.simulated)
    if plan.revision != situation.fleet.definition.revision:
        yield "The plan for the fleet's present settings is not made yet."
    elif plan.is_finished:
        yield "The survey is over."
    elif plan.checked_at and situation.now > plan.checked_at + _UNCHECKED:
        yield f"The plan has not been checked since {plan.checked_at:%H:%M} UTC. The service's log says why."
