"""Where docks go: few places, clear of zones, with every site near one. The method is greedy set cover."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from cgrdqn.model.flight import CALM
from cgrdqn.model.settings import Weather
from cgrdqn.model.survey import Dock
from cgrdqn.sizing.closed_form import drones_for_station
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.demand import LOOK_S
from cgrdqn.sorties.drafts import RoundTrip
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.routes import Chart
from cgrdqn.sorties.sky import Sky
from cgrdqn.sorties.spans import within

Barrier = Literal["zone", "out_of_range"]
_OFF_THE_ROAD_M = 60
_GRID_STEPS = 6
"""Places are tried on a grid with this many steps to the distance that is looked over."""
_FURTHEST_M = 10_000


@dataclass(frozen=True)
class Places:
    docks: list[Dock]
    loads: list[float]
    """For each, the drones that the closed form gives its sites."""
    home: dict[str, int]
    """For each site that can be flown, the nearest of them."""
    unflyable: dict[str, Barrier]


def choose_places(problem: Problem, near_m: float) -> Places:
    """Return places among the problem's docks, or anywhere if it has none."""
    reach = _Reach(replace(problem, docks=problem.docks or _grid(problem, near_m)))
    chosen = _cover(reach, near_m)
    for site in range(len(problem.sites)):
        if not any(reach.trip(place, site) for place in reach.nearest(site, chosen, near_m)):
            usable = (place for place in reach.in_order_of_merit(site) if reach.trip(place, site))
            if (place := next(usable, None)) is not None and place not in chosen:
                chosen.append(place)

    loads, home, unflyable = dict.fromkeys(chosen, 0.0), {}, dict[str, Barrier]()
    for site, entry in enumerate(problem.sites):
        trips = ((place, reach.trip(place, site)) for place in reach.nearest(site, chosen))
        if found := next(((place, trip) for place, trip in trips if trip), None):
            home[entry.id] = found[0]
            loads[found[0]] += drones_for_station(problem, found[1])
        else:
            unflyable[entry.id] = reach.barrier(site)
    used = sorted((place for place in chosen if loads[place]), key=lambda place: -loads[place])
    docks = [reach.docks[place] for place in used]
    if not problem.docks:
        docks = [dock.model_copy(update={"id": f"dock{at}"}) for at, dock in enumerate(docks, 1)]
    homes = {site: used.index(place) for site, place in home.items()}
    return Places(docks, [loads[place] for place in used], homes, unflyable)


class _Reach:
    """The round trips between places and sites in calm air, round the zones that never lift."""

    def __init__(self, problem: Problem) -> None:
        windows, battery = problem.windows, Battery(problem)
        self.docks, self._usable_wh = problem.docks, battery.usable_wh(battery.full_wh)
        sky = Sky(replace(problem, forecast=[(0, Weather())]), windows[0][0], windows[-1][1])
        in_force = [spell.zones for spell in sky.spells if within(windows, spell.since_s, spell.until_s)]
        calm = frozenset([CALM])
        self._hops, self._unzoned = (
            sky.hops(calm, frozenset.intersection(*in_force)),
            sky.hops(calm, frozenset()),
        )
        self.is_clear = ~sky.hops(calm, frozenset.union(*in_force)).routes.barred[: len(self.docks)]
        """(places,) whether each lies in no zone at any time of the survey."""
        self.places_m, self.sites_m = np.split(sky.chart.places, [len(self.docks)])
        self._range_m = problem.airframe.link_m or sky.longest_flight_s * problem.airframe.cruise_m_s / 2

    def trip(self, place: int, site: int) -> RoundTrip | None:
        """Return the round trip, if it leaves time for a look."""
        return self._with_a_look(RoundTrip.of(self._hops, place, len(self.docks) + site))

    def nearest(self, site: int, among: Sequence[int], within_m: float = math.inf) -> list[int]:
        """Return those of some places that are in range of a site, nearest first."""
        apart_m = np.hypot(*(self.places_m[list(among)] - self.sites_m[site]).T)
        close = np.flatnonzero(apart_m <= min(within_m, self._range_m))
        return [among[at] for at in close[np.argsort(apart_m[close], kind="stable")]]

    def in_order_of_merit(self, site: int) -> Iterator[int]:
        """Yield the places in range of a site: those clear of zones first, and then by distance."""
        if not self._hops.routes.barred[len(self.docks) + site]:
            yield from sorted(
                self.nearest(site, range(len(self.docks))), key=lambda at: not self.is_clear[at]
            )

    def barrier(self, site: int) -> Barrier:
        end, places = len(self.docks) + site, self.nearest(site, range(len(self.docks)))
        if_unzoned = (self._with_a_look(RoundTrip.of(self._unzoned, place, end)) for place in places)
        return "zone" if self._hops.routes.barred[end] or any(if_unzoned) else "out_of_range"

    def _with_a_look(self, trip: RoundTrip | None) -> RoundTrip | None:
        return trip if trip and trip.stay_s(self._usable_wh) >= LOOK_S / 2 else None


def _cover(reach: _Reach, near_m: float) -> list[int]:
    """Return places, each chosen for the most sites not yet near one, and then for the least distance."""
    pairs = KDTree(reach.places_m).sparse_distance_matrix(
        KDTree(reach.sites_m), near_m, output_type="ndarray"
    )
    pairs, chosen = pairs[reach.is_clear[pairs["i"]]], []
    while len(pairs):
        best = int(np.bincount(pairs["i"], 1 - pairs["v"] / (near_m * len(pairs) + 1)).argmax())
        own = pairs["i"] == best
        if barred := [site for site in pairs["j"][own].tolist() if not reach.trip(best, site)]:
            hopeless = [site for site in barred if next(reach.in_order_of_merit(site), None) is None]
            pairs = pairs[~(own & np.isin(pairs["j"], barred)) & ~np.isin(pairs["j"], hopeless)]
        else:
            chosen.append(best)
            pairs = pairs[~np.isin(pairs["j"], pairs["j"][own])]
    return chosen


def _grid(problem: Problem, near_m: float) -> list[Dock]:
    """Return the places to try: fine grids round the sites, and with zones a coarse one out to the link."""
    chart = Chart(np.array(sorted((site.lon, site.lat) for site in problem.sites)), 0)
    far_m = min(problem.airframe.link_m or _FURTHEST_M, _FURTHEST_M)
    steps = np.mgrid[-_GRID_STEPS : _GRID_STEPS + 1, -_GRID_STEPS : _GRID_STEPS + 1].reshape(2, -1).T
    steps, grids = steps[np.hypot(*steps.T) <= _GRID_STEPS], []
    for radius_m in (min(near_m, far_m), *([far_m] if problem.zones else [])):
        step_m = radius_m / _GRID_STEPS
        cells = np.round(chart.places / step_m)[:, None] + steps
        grids.append(step_m * np.unique(cells.reshape(-1, 2), axis=0))
    points = np.vstack(grids)
    points = points[KDTree(chart.places).query(points)[0] >= _OFF_THE_ROAD_M]
    return [Dock(id="place", lat=lat, lon=lon) for lon, lat in chart.to_degrees(points).round(6).tolist()]
