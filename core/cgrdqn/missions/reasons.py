"""Why a plan leaves time unwatched, in plain words and with the figures."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from cgrdqn.missions.ground import Ground
from cgrdqn.model.flight import CALM, grounding, wind_at
from cgrdqn.model.settings import Weather
from cgrdqn.model.survey import Span
from cgrdqn.model.zones import Zone
from cgrdqn.protocol.flying.sorties import Gap, GapCause
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.drafts import RoundTrip
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.routes import CLEARANCE_M, Routes
from cgrdqn.sorties.sky import Hops, layers_m
from cgrdqn.sorties.spans import length_s

_NAMED = 3
_GROUND_WIND_M = 10
_DETOUR = "Zones close every way that is within range."


class Reason(NamedTuple):
    cause: GapCause
    sites: list[str]
    """Their ids."""
    seconds: float
    text: str


def reasons(problem: Problem, ground: Ground, gaps: Sequence[Gap]) -> list[Reason]:
    """Return the reasons for a plan's gaps, the costliest first. Sites with the same one share it."""
    spans = {site.id: defaultdict[GapCause, list[Span]](list) for site in problem.sites}
    for gap in gaps:
        spans[gap.site][gap.cause].append((gap.since.timestamp(), gap.until.timestamp()))
    explainer, alike = _Explainer(problem, ground), defaultdict[tuple[GapCause, str], list[str]](list)
    for at, site in enumerate(problem.sites):
        for cause, own in spans[site.id].items():
            alike[cause, explainer.text(at, cause, own)].append(site.id)
    found = (
        Reason(cause, sites, sum(length_s(spans[site][cause]) for site in sites), text)
        for (cause, text), sites in alike.items()
    )
    return sorted(found, key=lambda reason: -reason.seconds)


def listed(names: Iterable[str]) -> str:
    """Return the first few names, and how many more there are."""
    unique = list(dict.fromkeys(names))
    if len(unique) > _NAMED + 1:
        unique[_NAMED:] = [f"{len(unique) - _NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(unique[:-1]), unique[-1]]))


def distance(metres: float) -> str:
    return f"{metres:,.0f} m" if metres < 1_000 else f"{metres / 1_000:,.2f} km"


class _Explainer:
    def __init__(self, problem: Problem, ground: Ground) -> None:
        self._problem, self._ground, self._airframe = problem, ground, problem.airframe
        self._changes_s = [time_s for time_s, _ in problem.forecast[1:]]
        self._reach_m = bisect_left(range(1, 1_000_000), True, key=self._is_too_far)

    def text(self, site: int, cause: GapCause, spans: list[Span]) -> str:
        airframe, limits = self._airframe, self._problem.rules.limits
        match cause:
            case "out_of_range":
                return self._range(site)
            case "zone":
                return self._zone(site, spans) or self._zone(site, self._ground.widened(spans)) or _DETOUR
            case "wind":
                return self._wind(self._weathers(spans, cause))
            case "rain":
                rain_mm_h = max(weather.precipitation_mm_h for weather in self._weathers(spans, cause))
                limit = f"{airframe.max_rain_mm_h:g} (airframe.max_rain_mm_h)"
                return f"Rain reaches {rain_mm_h:.1f} mm/h, against a limit of {limit}."
            case "temperature":
                coldest, hottest = airframe.temperature_c
                known = (w.temperature_c for w in self._weathers(spans, cause) if w.temperature_c is not None)
                worst_c = max(known, key=lambda each: max(coldest - each, each - hottest))
                limit = f"{coldest:g} to {hottest:g} (airframe.temperature_c)"
                return f"The air reaches {worst_c:.1f} °C, against limits of {limit}."
            case "max_airborne":
                return f"No more than {limits.max_airborne} may fly at once (limits.max_airborne)."
            case "separation":
                return "A drone launches later or leaves earlier, to keep clear of another."
            case _:
                return "Every drone in reach is flying or charging. The size command finds how many it takes."

    def _is_too_far(self, distance_m: int) -> bool:
        """Return whether the planner finds no time on station so far from a dock, in calm and open air."""
        routes, battery = Routes(np.array([(0, 0), (distance_m, 0.0)]), []), Battery(self._problem)
        trip = RoundTrip.of(Hops(self._problem, routes, frozenset([CALM])), 0, 1)
        return not trip or trip.stay_s(battery.usable_wh(battery.full_wh)) < 1

    def _nearest_dock(self, site: int) -> tuple[int, float]:
        distances_m = np.hypot(*(self._ground.docks - self._ground.sites[site]).T)
        return int(distances_m.argmin()), float(distances_m.min())

    def _range(self, site: int) -> str:
        (dock, away_m), link_m = self._nearest_dock(site), self._airframe.link_m
        if not self._reach_m:
            return "A battery cannot lift a drone to the survey's height and land it with its reserve."
        limit = "a battery allows there and back, with its reserve"
        if link_m and self._reach_m > link_m - CLEARANCE_M:
            limit = f"the link allows (airframe.link_m is {link_m:,.0f})"
        return (
            f"It is {distance(away_m)} from the nearest dock, {self._problem.docks[dock].id}. That is "
            f"{distance(max(1, away_m - self._reach_m))} beyond the {distance(self._reach_m)} that {limit}."
        )

    def _zone(self, site: int, spans: list[Span]) -> str | None:
        ground, height_m = self._ground, self._problem.survey.height_m
        heights_m = [height_m, *layers_m(height_m)]
        aloft, dock = (min(heights_m), max(heights_m)), self._nearest_dock(site)[0]
        name, ends = self._problem.docks[dock].id, (ground.sites[site], ground.docks[dock])
        if zones := ground.zones_near(shapely.Point(ends[0]), spans, aloft):
            return f"It lies in or beside {_named(zones)}."
        if zones := ground.zones_near(shapely.Point(ends[1]), spans, (0, aloft[1])):
            return f"The nearest dock, {name}, is in or beside {_named(zones)}."
        if zones := ground.zones_near(shapely.LineString(ends), spans, aloft):
            return f"From the nearest dock, {name}, no way round {_named(zones)} is within range."
        return None

    def _weathers(self, spans: list[Span], cause: GapCause) -> list[Weather]:
        """Return the weathers that ground drones in some spans or on the way, or else the spans' own."""
        own, height_m = self._during(spans), self._problem.survey.height_m
        for weathers in (own, self._during(self._ground.widened(spans))):
            if found := [each for each in weathers if grounding(self._airframe, each, height_m) == cause]:
                return found
        return own

    def _during(self, spans: list[Span]) -> list[Weather]:
        steps = (
            range(bisect_right(self._changes_s, a), bisect_left(self._changes_s, b) + 1) for a, b in spans
        )
        return [self._problem.forecast[at][1] for at in set().union(*steps)]

    def _wind(self, weathers: list[Weather]) -> str:
        airframe, height_m = self._airframe, self._problem.survey.height_m
        for at_m, key in ((height_m, "max_wind_m_s"), (_GROUND_WIND_M, "max_landing_wind_m_s")):
            gust_m_s = max((wind_at(weather, at_m) or CALM).gust_m_s for weather in weathers)
            if gust_m_s > (limit_m_s := getattr(airframe, key)):
                limit = f"{limit_m_s:g} (airframe.{key})"
                return f"Gusts reach {gust_m_s:.1f} m/s at {at_m:g} m, against a limit of {limit}."
        mean_m_s = max((wind_at(weather, height_m) or CALM).mean_m_s for weather in weathers)
        return (
            f"In a wind of {mean_m_s:.1f} m/s at {height_m:g} m, a drone that flies at "
            f"{airframe.cruise_m_s:g} (airframe.cruise_m_s) cannot get there and back."
        )


def _named(zones: Sequence[Zone]) -> str:
    names = {f'"{zone.name}"': None for zone in zones}
    return f"the zone{'s' * (len(names) > 1)} {listed(names)}"
