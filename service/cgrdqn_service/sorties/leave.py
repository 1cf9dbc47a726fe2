"""Whether a drone may launch a sortie now."""

from collections.abc import Iterator
from datetime import timedelta

from cgrdqn.protocol.flying.briefings import CheckIn, Refusal
from cgrdqn.protocol.flying.flights import FlightState
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn_service.sorties.situation import EARLY, GRACE, Situation
from cgrdqn_service.store.flying.records import Flight

_SPACING = timedelta(seconds=3)
"""Between real launches from one place. It is under the plan's spacing, so only late ones wait."""


def leave_for(situation: Situation, drone: str, sent: CheckIn) -> Flight | Refusal:
    """Return the flight to record, or why not. A process that missed its leave is checked afresh."""
    held = situation.books.ledger.flights.get(drone)
    sortie = next((s for s in situation.coming if (s.id, s.drone) == (sent.asks_leave, drone)), None)
    if held and is_asking_again(held, sent):
        sortie = held.sortie
    elif sent.asks_leave in situation.books.spent:
        return Refusal(cause="launched", detail="it has had leave already, or may have")
    elif not sortie:
        return Refusal(cause="not_planned", detail="it is not in this drone's plan, or its time has passed")
    elif held:
        return Refusal(cause="may_be_airborne", detail=f"the drone may still be up on {held.sortie.id}")
    checks = (
        _of_process(situation, sortie, sent),
        _of_operators(situation, sortie),
        _of_air(situation, sortie),
    )
    for refusals in (*checks, _of_aircraft(sortie, sent.state)):
        if refusal := next(refusals, None):
            return refusal
    released_by = next((release.author for release in situation.releases(sortie)), None)
    return Flight(
        sortie=sortie,
        instance=sent.instance,
        seq=sent.seq,
        cleared_at=situation.now,
        revision=situation.fleet.definition.revision,
        released_by=released_by,
    )


def is_asking_again(flight: Flight, sent: CheckIn) -> bool:
    """Return whether this is the process that has the flight's leave, and it has not used it."""
    is_its_own = (flight.instance, flight.sortie.id) == (sent.instance, sent.asks_leave)
    return is_its_own and sent.launched != flight.sortie.id and not flight.is_doubted


def _of_process(situation: Situation, sortie: Sortie, sent: CheckIn) -> Iterator[Refusal]:
    now, latest = situation.now, situation.heard[sortie.drone]
    if not sortie.launch - EARLY <= now <= sortie.launch + GRACE:
        yield Refusal(cause="not_its_time", detail=f"its time is {sortie.launch.isoformat()}")
    if (latest.instance, latest.seq) != (sent.instance, sent.seq) or now < latest.contested_until:
        yield Refusal(
            cause="contested", detail="another process has just used this id, or the request is old"
        )
    if sent.state.phase != "docked":
        yield Refusal(cause="may_be_airborne", detail="the drone is not in its dock")


def _of_operators(situation: Situation, sortie: Sortie) -> Iterator[Refusal]:
    if barring := situation.barring(sortie.drone):
        detail = f"{barring.summary}, by {barring.author}: {barring.reason}"
        yield Refusal(cause="held" if barring.kind == "hold" else "grounded", detail=detail)
    if not (situation.fleet.spec.simulated or situation.releases(sortie)):
        yield Refusal(cause="not_released", detail="it is only advice until an operator releases it")


def _of_air(situation: Situation, sortie: Sortie) -> Iterator[Refusal]:
    wind, quiet_until = situation.wind, situation.books.ledger.quiet_until
    if wind.grounded_by:
        yield Refusal(cause=wind.grounded_by, detail=f"the {wind.grounded_by} is beyond the airframe's limit")
    may_assume = situation.fleet.spec.simulated or any(r.assume_calm for r in situation.releases(sortie))
    if wind.is_doubtful and not may_assume:
        yield Refusal(cause="wind_unknown", detail="no wind has been reported in the last 90 minutes")
    if quiet_until and situation.now < quiet_until:
        yield Refusal(cause="max_airborne", detail="the store has restarted, so it cannot yet say who is up")
    if (others := len(situation.airborne - {sortie.drone})) >= situation.max_airborne:
        yield Refusal(cause="max_airborne", detail=f"{others} may be up, which is the limit")
    if not situation.fleet.spec.simulated:
        for drone, flight in situation.books.ledger.flights.items():
            is_neighbour = drone != sortie.drone and flight.sortie.dock == sortie.dock
            if is_neighbour and situation.now < flight.cleared_at + _SPACING:
                yield Refusal(cause="separation", detail=f"{drone} is just launching beside it")


def _of_aircraft(sortie: Sortie, state: FlightState) -> Iterator[Refusal]:
    if not (state.drone_fit and state.dock_fit):
        yield Refusal(cause="unfit", detail=f"the {'dock' if state.drone_fit else 'drone'} is not fit to fly")
    charge_pct = state.packs_pct[sortie.pack] if sortie.pack < len(state.packs_pct) else state.battery_pct
    if charge_pct < sortie.launch_pct:
        yield Refusal(cause="charge", detail=f"it needs a charge of {sortie.launch_pct:.1f} %")
    if state.ready_in_s:
        yield Refusal(cause="charge", detail="its turnaround is not over")
