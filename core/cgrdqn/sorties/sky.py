"""The wind and zones through a survey, and the time and energy that each flight takes under them."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.model.flight import CALM, Grounding, Wind, flight_power_w, ground_speed_m_s, grounding, wind_at
from cgrdqn.model.survey import CEILING_M
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.routes import Chart, Routes

LAYER_M = 10
STATION_RING_M = 20
"""Stations lie within this distance of their site."""
_TOP_GROUND_SPEED_M_S = 15
"""The most that a DJI wayline may ask for. A tailwind is not counted on beyond it."""
_LAYERS = 4
_LEAST_HEADWAY_M_S = 1


def layers_m(height_m: float) -> list[float]:
    """Return the heights for transit: above the stations as far as the ceiling allows, then below them."""
    above = [height_m + LAYER_M * step for step in (1, 2) if height_m + LAYER_M * step <= CEILING_M]
    below = [height_m - LAYER_M * step for step in range(1, _LAYERS + 1)]
    return [*above, *(layer_m for layer_m in below if layer_m >= height_m / 2)][:_LAYERS]


class Hop(NamedTuple):
    """A flight between two places, with its climbs and descents."""

    seconds: int
    energy_wh: float
    points: Floats


class Spell(NamedTuple):
    """A time in which the wind and the zones in force stay the same."""

    since_s: float
    until_s: float
    wind: Wind
    zones: frozenset[int]
    grounded: Grounding | None


class Hops:
    """The flights between places, each timed for the worst of some winds and routed round some zones."""

    def __init__(self, problem: Problem, routes: Routes, winds: frozenset[Wind]) -> None:
        self._problem, self.routes, self._winds = problem, routes, winds
        airframe = problem.airframe
        sensing_w = sum(airframe.unit_power_w) / 2 * problem.rules.sensing.resource[-1]
        hover_w = max(flight_power_w(airframe, wind.mean_m_s) for wind in winds | {CALM})
        self.station_wh_s = (hover_w + sensing_w) / 3600
        self._hover_w, self._layers_m = hover_w, layers_m(problem.survey.height_m)
        self._more_cruising_w = max(0, flight_power_w(airframe, airframe.cruise_m_s) - hover_w)
        self._more_climbing_w = max(0, flight_power_w(airframe, 0, airframe.climb_m_s) - hover_w)
        self._headway_m_s = airframe.cruise_m_s - max(wind.mean_m_s for wind in winds)
        self.between = cache(self._between)

    def _between(self, dock: int, start: int, end: int) -> Hop | None:
        """Return the flight of a drone from `dock` between two places, or None if it cannot be flown."""
        airframe, points = self._problem.airframe, self.routes.between(start, end)
        if points is None:
            return None
        furthest_m = np.hypot(*(points - self.routes.places[dock]).T).max() if airframe.link_m else 0
        if airframe.link_m and furthest_m + STATION_RING_M > airframe.link_m:
            return None
        if start == end:
            return Hop(0, 0, points)
        if self._headway_m_s < _LEAST_HEADWAY_M_S:
            return None
        to_spots_m = STATION_RING_M * (1 if dock in (start, end) else 2)
        cruise_s = sum(self.legs_s(points.tolist())) + to_spots_m / self._headway_m_s
        # Time is allowed for the least favourable spots and layer, so that any may be chosen afterwards.
        from_m, to_m = (0 if place == dock else self._problem.survey.height_m for place in (start, end))
        up_m = max(max(0, layer - from_m) + max(0, to_m - layer) for layer in self._layers_m)
        up_s, down_s = up_m / airframe.climb_m_s, (up_m + from_m - to_m) / airframe.sink_m_s
        seconds = math.ceil(cruise_s + up_s + down_s)
        energy_j = seconds * self._hover_w + cruise_s * self._more_cruising_w + up_s * self._more_climbing_w
        return Hop(seconds, energy_j / 3600, points)

    def legs_s(self, points: Sequence[Sequence[float]]) -> list[float]:
        """Return the time that each leg of a path takes, in the wind that slows it most."""
        airspeed_m_s = self._problem.airframe.cruise_m_s
        top_m_s = max(airspeed_m_s, _TOP_GROUND_SPEED_M_S)
        steps = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(points)]
        legs = [(math.hypot(*step), math.degrees(math.atan2(*step))) for step in steps]
        return [
            length_m / min(top_m_s, *(ground_speed_m_s(airspeed_m_s, w, track_deg) for w in self._winds))
            for length_m, track_deg in legs
        ]


class Opening(NamedTuple):
    """A run of flyable spells, and the hops that hold throughout it."""

    since_s: float
    until_s: float
    hops: Hops


class Sky:
    """The spells of a period, and the flights that can be made in them."""

    def __init__(self, problem: Problem, since_s: float, until_s: float) -> None:
        self._problem, battery, airframe = problem, Battery(problem), problem.airframe
        self.longest_flight_s = max(0, 3600 * battery.usable_wh(battery.full_wh) / airframe.hover_power_w)
        places = np.array([(d.lon, d.lat) for d in problem.docks] + [(s.lon, s.lat) for s in problem.sites])
        self.chart = Chart(places, min(50_000, self.longest_flight_s * airframe.cruise_m_s / 2))
        shapes = ((zone, self.chart.keep_out(zone)) for zone in problem.zones)
        self._zones = [(zone, shape) for zone, shape in shapes if not shape.is_empty]
        self.spells = self._spells(since_s - self.longest_flight_s, until_s + self.longest_flight_s)
        self._starts_s = [spell.since_s for spell in self.spells]
        self.hops, self._routes, self._opening = (
            cache(self._hops),
            cache(self._routes_round),
            cache(self._run),
        )

    def spell_at(self, time_s: float) -> int:
        return max(0, bisect_right(self._starts_s, time_s) - 1)

    def openings(self, first: int) -> Iterator[Opening]:
        """Yield the openings that a sortie launched in spell `first` may lie in, the longest first."""
        last = first - 1
        for spell in self.spells[
            first : self.spell_at(self.spells[first].until_s + self.longest_flight_s) + 1
        ]:
            if spell.grounded:
                break
            last += 1
        return (self._opening(first, end) for end in range(last, first - 1, -1))

    def _run(self, first: int, last: int) -> Opening:
        spells = self.spells[first : last + 1]
        zones = frozenset().union(*(spell.zones for spell in spells))
        return Opening(
            spells[0].since_s, spells[-1].until_s, self.hops(frozenset(s.wind for s in spells), zones)
        )

    def _hops(self, winds: frozenset[Wind], zones: frozenset[int]) -> Hops:
        return Hops(self._problem, self._routes(zones), winds)

    def _routes_round(self, zones: frozenset[int]) -> Routes:
        height_m, docks = self._problem.survey.height_m, len(self._problem.docks)
        heights_m, active = [height_m, *layers_m(height_m)], [self._zones[at] for at in sorted(zones)]
        aloft = [shape for zone, shape in active if zone.reaches(min(heights_m), max(heights_m))]
        routes = Routes(self.chart.places, aloft)
        # A zone that drones fly over still closes a dock, whose drones would climb through it.
        below = [shape for zone, shape in active if zone.reaches(0, max(heights_m))]
        routes.barred[:docks] |= Routes(self.chart.places[:docks], below).barred
        return routes

    def _spells(self, since_s: float, until_s: float) -> list[Spell]:
        problem, height_m = self._problem, self._problem.survey.height_m
        periods = [zone.in_force(since_s, until_s) for zone, _ in self._zones]
        # A second wider, so that no sortie touches the moment when a zone begins or ends.
        periods = [[(math.floor(a) - 1, math.ceil(b) + 1) for a, b in spans] for spans in periods]
        changes_s = {end for spans in periods for span in spans for end in span if since_s < end < until_s}
        changes_s |= {round(time_s) for time_s, _ in problem.forecast[1:] if since_s < time_s < until_s}

        def state(span: tuple[float, float]) -> tuple[Wind, frozenset[int], Grounding | None]:
            now_s = sum(span) / 2
            weather = problem.weather_at(now_s)
            zones = frozenset(at for at, spans in enumerate(periods) if any(a < now_s < b for a, b in spans))
            return wind_at(weather, height_m) or CALM, zones, grounding(problem.airframe, weather, height_m)

        spells = []
        for alike, group in groupby(
            pairwise(sorted({math.floor(since_s), math.ceil(until_s), *changes_s})), state
        ):
            spans = list(group)
            spells.append(Spell(spans[0][0], spans[-1][1], *alike))
        return spells
