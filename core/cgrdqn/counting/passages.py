"""Each time that a vehicle passes a junction: when, from which leg, and to which."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cgrdqn.counting.joining import LONGEST_GAP_S
from cgrdqn.counting.legs import Layout
from cgrdqn.counting.vehicles import ROUTE_STEP_M, Vehicle
from cgrdqn.counting.visits import GATE_M, Visit, visits
from cgrdqn.model.plane import Points
from cgrdqn.model.vehicles import VehicleClass

HALF_WIDTH_M = 22
"""A leg's traffic keeps within this of its centre line: a wide median and four lanes."""
_ON_LEG_M, _INSIDE_M, _TURNING_M = 6, 12, 25
"""Beyond the island: where a leg begins, where the junction ends, and how near a u-turn must come."""
_ASKEW_DEG, _TURNED_DEG = 50, 35
_WAITED_S = 4
_LATEST_S = 20
_SLOWEST_M_S = 2
_AWAY_MARKS = 5
_SPEED_STRETCH_M = 20


@dataclass(frozen=True)
class Passage:
    time_s: float
    entry: int | None
    exit: int | None
    """Legs, or None where that end was not seen."""
    vehicle_class: VehicleClass
    speed_m_s: float | None


def passages(
    vehicles: Sequence[Vehicle],
    layout: Layout,
    island_m: float,
    radius_m: float,
    since_s: float,
    until_s: float,
) -> list[Passage]:
    """Return at least the passages in a window, in order of time."""
    within_m = max(radius_m, island_m + _TURNING_M)
    every = (visit for vehicle in vehicles for visit in visits(vehicle, layout.centre, island_m, within_m))
    timely = (
        v for v in every if v.route_s[0] < until_s + LONGEST_GAP_S and v.end_s >= since_s - LONGEST_GAP_S
    )
    found = filter(None, (_passage(visit, layout, island_m) for visit in timely))
    return _without_second_halves(sorted(found, key=lambda passage: passage.time_s))


def _passage(visit: Visit, layout: Layout, island_m: float) -> Passage | None:
    route, heading, route_s = visit.route, visit.heading, visit.route_s
    nearest = int(visit.distance_m.argmin())
    on_leg_m = 0 if layout.is_plain_road else island_m + _ON_LEG_M
    least_m = visit.distance_m[nearest]
    # Whoever was first seen standing was at a stop line, however near the centre that is.
    waited = len(route) > 2 and route_s[2] - route_s[0] >= _WAITED_S
    entry = _leg(
        layout, route[: nearest + 1], -heading[: nearest + 1], min(island_m, on_leg_m) if waited else on_leg_m
    )
    exit = _leg(layout, route[nearest:][::-1], heading[nearest:][::-1], on_leg_m)
    if entry is None:
        came_through = island_m == 0 and min(visit.distance_m[[0, -1]]) > _TURNING_M
        # One that is first seen turning into a leg, as on a slip road, has passed as well.
        turned = exit is not None and abs(np.angle(heading[0] / layout.outward[exit], deg=True)) > _TURNED_DEG
        is_inside = least_m <= island_m + (_TURNING_M if turned else _INSIDE_M)
        has_passed = is_inside and (exit is not None or came_through)
    elif exit is None:
        has_passed = _has_entered(visit, layout, entry, island_m)
    else:
        has_passed = entry != exit or _is_u_turn(visit, island_m)
    if not has_passed:
        return None
    speed_m_s = None if entry is None else _speed_m_s(visit, island_m)
    time_s = _time_s(visit, layout.centre, max(island_m + _INSIDE_M, least_m + ROUTE_STEP_M))
    return Passage(time_s, entry, exit, visit.vehicle.vehicle_class, speed_m_s)


def _leg(layout: Layout, route: Points, outward: Points, from_m: float) -> int | None:
    """Return the leg that best fits the first point of a route to lie on one, and to run along it."""
    along_m, aside_m = layout.on_legs(route)
    askew_deg = np.abs(np.angle(outward[:, None] * layout.outward.conj(), deg=True))
    fits = (along_m >= from_m) & (aside_m <= HALF_WIDTH_M) & (askew_deg <= _ASKEW_DEG)
    if not fits.any():
        return None
    first = int(fits.any(axis=1).argmax())
    misfit = (askew_deg / _ASKEW_DEG) ** 2 + (aside_m / HALF_WIDTH_M) ** 2
    return int(np.where(fits[first], misfit[first : first + 3].sum(axis=0), np.inf).argmin())


def _is_u_turn(visit: Visit, island_m: float) -> bool:
    """Return whether a vehicle that left by the leg it came by turned at the junction.

    In a jam, a pieced track can also slip from a vehicle that waits to one that crawls away beside it.
    """
    least_m = visit.distance_m.min()
    if least_m > island_m + _TURNING_M:
        return False
    got_past_centre = np.abs(visit.route - visit.route[0]).max() > visit.distance_m[0]
    if not visit.vehicle.is_pieced or got_past_centre:
        return True
    turned = np.flatnonzero(visit.distance_m <= least_m + _ON_LEG_M)[-1]
    away_s = visit.route_s[turned : turned + _AWAY_MARKS + 1]
    return len(away_s) > _AWAY_MARKS and bool(np.ptp(away_s) <= _AWAY_MARKS * ROUTE_STEP_M / _SLOWEST_M_S)


def _has_entered(visit: Visit, layout: Layout, entry: int, island_m: float) -> bool:
    """Return whether a vehicle that was not seen to leave got past its stop line."""
    if visit.distance_m.min() > island_m + _INSIDE_M:
        return False
    along_m = layout.on_legs(visit.route[-1:])[0][0, entry]
    at = visit.vehicle.at
    is_moving = abs(at[-1] - at[max(0, len(at) - 3)]) >= _SLOWEST_M_S
    return bool(along_m < island_m + (_ON_LEG_M if is_moving else 0))


def _time_s(visit: Visit, centre: complex, inside_m: float) -> float:
    """Return when it was nearest the centre in its last _LATEST_S inside.

    Any window that holds this moment then also sees it leave, however long it was held up.
    """
    time_s, distance_m = visit.vehicle.time_s, np.abs(visit.vehicle.at - centre)
    begin, end = np.searchsorted(time_s, [visit.route_s[0], visit.end_s])
    time_s, distance_m = time_s[begin : end + 1], distance_m[begin : end + 1]
    left_s = time_s[distance_m <= max(inside_m, distance_m.min())][-1]
    recent = (time_s >= left_s - _LATEST_S) & (time_s <= left_s)
    return float(time_s[recent][distance_m[recent].argmin()])


def _speed_m_s(visit: Visit, island_m: float) -> float | None:
    """Return the mean speed over the stretch inside the gate, if at least half of it was seen."""
    approach_m = visit.distance_m[: visit.distance_m.argmin()] - island_m
    marks = np.flatnonzero((approach_m <= GATE_M) & (approach_m >= GATE_M - _SPEED_STRETCH_M))
    if len(marks) * ROUTE_STEP_M <= _SPEED_STRETCH_M / 2:
        return None
    first, last = marks[[0, -1]]
    return float(abs(visit.route[last] - visit.route[first]) / (visit.route_s[last] - visit.route_s[first]))


def _without_second_halves(found: list[Passage]) -> list[Passage]:
    """Drop each vehicle that appears in the junction just as one vanishes there, as they are the same."""
    vanished_s = [passage.time_s for passage in found if passage.exit is None and passage.entry is not None]
    kept = []
    for passage in found:
        if passage.entry is None and passage.exit is not None:
            firsts = [at_s for at_s in vanished_s if -1 <= passage.time_s - at_s <= LONGEST_GAP_S]
            if firsts:
                vanished_s.remove(firsts[0])
                continue
        kept.append(passage)
    return kept
