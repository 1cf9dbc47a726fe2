"""Legs proposed from the ways by which vehicles come and go."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cgrdqn.counting.legs import layout_of
from cgrdqn.counting.passages import HALF_WIDTH_M
from cgrdqn.counting.vehicles import Vehicle, vehicles_in
from cgrdqn.counting.visits import GATE_M, Visit, island_m, visits
from cgrdqn.counting.watches import TimedWatch, sightings_in
from cgrdqn.model.arrays import Bools
from cgrdqn.model.plane import Points, bearing_deg, on_earth, unit
from cgrdqn.model.site import MAX_LEGS, Leg, WatchedSite

_FEWEST_ENDS = 10
_PASSING_M, _LEAST_OUT_M, _CLEARLY_OUT_M = 20, 14, 28
"""Beyond the island: how near a vehicle passes, and how far out an end must be to count and to be clear."""
_CHORD_MARKS = 7
_AHEAD_M = 60
_COMPASS = np.exp(1j * np.radians(np.arange(0, 360, 2)))
_PEAK_DEG, _ONE_LEG_DEG = 10, 22
_UNCLEAR_ENDS, _STRAY_SHARE, _STRAY_DEG = 3, 0.05, 40
_GHOST_SHARE = 0.015
_BRANCH_DEG = 20
"""A road that begins within this angle of a leg branches off that leg, and not off the junction."""


class End(NamedTuple):
    """Where a vehicle came onto the junction's ground, or left it."""

    at: complex
    outward: complex
    is_arrival: bool
    is_clear: bool
    is_pieced: bool


def propose_legs(site: WatchedSite, watches: Sequence[TimedWatch]) -> tuple[Leg, ...]:
    """Return the site's legs, and after them any others that the tracks clearly show. () while too few."""
    ends = ends_of(site, vehicles_in(sightings_in(site, watches)))
    return legs_from(site, ends) if site.legs or len(ends) >= _FEWEST_ENDS else ()


def ends_of(site: WatchedSite, vehicles: Sequence[Vehicle]) -> list[End]:
    centre = layout_of(site).centre
    island = island_m(vehicles, centre)
    if island > site.radius_m and not _is_circled(vehicles, centre, island):
        return []
    every = (visit for vehicle in vehicles for visit in visits(vehicle, centre, island, island + _PASSING_M))
    return [end for visit in every for end in _ends(visit, centre, island)]


def _is_circled(vehicles: Sequence[Vehicle], centre: complex, island_m: float) -> bool:
    """Return whether traffic runs along most of the island's edge, so that it is no mere road nearby."""
    around = np.concatenate([vehicle.route for vehicle in vehicles]) - centre
    sectors = np.angle(around[np.abs(around) <= island_m + _PASSING_M], deg=True) // 30
    return len(np.unique(sectors)) >= 9


def _ends(visit: Visit, centre: complex, island_m: float) -> Iterable[End]:
    route, least_m = visit.route, visit.distance_m.min()
    if len(route) <= _CHORD_MARKS:
        return
    for at, inner, is_arrival in (
        (route[0], route[_CHORD_MARKS], True),
        (route[-1], route[-1 - _CHORD_MARKS], False),
    ):
        out_m, outward = abs(at - centre), complex(np.exp(1j * np.angle(at - inner)))
        ahead = (at - centre) * outward.conjugate()
        is_out = out_m >= max(island_m + _LEAST_OUT_M, least_m + _LEAST_OUT_M / 2)
        if is_out and abs(ahead.imag) <= min(ahead.real, max(HALF_WIDTH_M, island_m / 2)):
            yield End(at, outward, is_arrival, out_m >= island_m + _CLEARLY_OUT_M, visit.vehicle.is_pieced)


def legs_from(site: WatchedSite, ends: Sequence[End]) -> tuple[Leg, ...]:
    """Return the site's legs, and a new one for each cluster of ends that is not at one, busiest first."""
    if not ends:
        return site.legs
    at, outward, is_arrival, is_clear, is_pieced = (np.array(column) for column in zip(*ends, strict=True))
    aim, weight = _aim(at, outward), np.where(is_clear, _UNCLEAR_ENDS, 1)
    near_compass, free = _within(aim, _COMPASS, _PEAK_DEG), np.ones(len(ends), bool)
    # Where no track reaches far, short ones are all there is to go by.
    least = _UNCLEAR_ENDS if is_clear.any() or site.legs else 1
    layout = layout_of(site)
    while len(site.legs) < MAX_LEGS:
        leg_aim = _aim(layout.inner + GATE_M * layout.outward, layout.outward)
        on_leg = _within(aim, leg_aim, _ONE_LEG_DEG)
        if not (free := free & ~on_leg.any(axis=1)).any():
            break
        peak = near_compass[:, ((weight * free) @ near_compass).argmax()] & free
        middle = unit(aim[peak].sum(keepdims=True))
        members = peak | free & _within(aim, middle, _ONE_LEG_DEG)[:, 0]
        free &= ~members
        # Beside a busy leg, a few ends are its noise, or vehicles that turn off it.
        beside = weight[on_leg[:, _within(middle, leg_aim, _STRAY_DEG)[0]].any(axis=1)].sum()
        # Among many pieced tracks, a few are of no vehicle at all.
        ghosts = _GHOST_SHARE * weight[is_pieced].sum() * is_pieced[members].all()
        if weight[members].sum() < max(least, _STRAY_SHARE * beside, ghosts):
            continue
        members &= is_clear | ~is_clear[members].any()
        point, direction = (_middle(values[members], is_arrival[members]) for values in (at, outward))
        along_m, aside_m = layout.on_legs(np.array([point]))
        if not (aside_m < along_m * np.tan(np.radians(_BRANCH_DEG))).any():
            lat, lon = on_earth(site, np.array([point]))[0].round(7).tolist()
            leg = Leg(lat=lat, lon=lon, bearing_deg=round(bearing_deg(direction), 1))
            layout = layout_of(site := site.model_copy(update={"legs": (*site.legs, leg)}))
    return site.legs


def _aim(at: Points, outward: Points) -> Points:
    """Return the directions of points well ahead, where the two carriageways of a road look alike."""
    return unit(at + _AHEAD_M * outward)


def _within(directions: Points, others: Points, degrees: float) -> Bools:
    """Return (n, m) whether each direction is within an angle of each other one."""
    near: Bools = (directions[:, None] * others.conj()).real >= np.cos(np.radians(degrees))
    return near


def _middle(values: Points, is_arrival: Bools) -> complex:
    """Return the mean of the arriving and the leaving traffic's medians."""
    sides = [values[side] for side in (is_arrival, ~is_arrival) if side.any()]
    return complex(np.mean([np.median(side.real) + 1j * np.median(side.imag) for side in sides]))
