"""What a plan was made for, and when the weather or a zone stops a sortie."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from hashlib import blake2s
from itertools import groupby, product

import shapely

from cgrdqn.model.flight import CALM, grounding, wind_at
from cgrdqn.model.settings import Weather
from cgrdqn.model.survey import Span
from cgrdqn.protocol.flying.flights import EarlyCause
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.upkeep.homing import legs_s
from cgrdqn.sorties.upkeep.standing import News, Reason

_WIND_STEP_M_S, _WIND_STEP_DEG, _VISIBILITY_STEP_M, _CLEAR_M = 1.5, 45, 500, 5_000
"""Weather is compared in these steps, so that each new observation does not undo the plan."""
_SLOWER = 1.1
"""A drone can make up this much by flying faster."""
_GALE_M_S = 120


def basis(problem: Problem, news: News, period: Span) -> dict[Reason, str]:
    """Return a digest of each thing that a plan for a period rests on."""
    drones = (drone for dock in problem.docks for drone in dock.drone_ids)
    sites = [(site.id, site.lat, site.lon, site.priority) for site in problem.sites]
    airs = groupby(_weathers(problem, *period), lambda step: _in_steps(problem, step[1]))
    parts: dict[Reason, object] = {
        "survey": (problem.survey, sites, list(problem.docks), problem.airframe, problem.rules.limits),
        "weather": [(next(steps)[0], air) for air, steps in airs],
        "zones": [zone.model_dump_json() for zone in problem.zones],
        "incident": sorted(
            (each.site, max(each.since_s, period[0]), each.until_s, each.priority)
            for each in problem.incidents
            if each.until_s > period[0]
        ),
        "fleet": [drone for drone in drones if not news.may_launch(drone)],
    }
    return {name: blake2s(repr(part).encode(), digest_size=8).hexdigest() for name, part in parts.items()}


def weather_stop(problem: Problem, since_s: float, until_s: float) -> tuple[float, EarlyCause] | None:
    """Return the first moment of a period at which the weather rules out flying, and what does."""
    for time_s, weather in _weathers(problem, since_s, until_s):
        if cause := grounding(problem.airframe, weather, problem.survey.height_m):
            return time_s, cause
    return None


def suits_weather(problem: Problem, sortie: Sortie) -> bool:
    """Return whether a sortie may fly in the forecast, and can keep to its times at its cruising speed."""
    flight = sortie.launch.timestamp(), sortie.land.timestamp()
    if weather_stop(problem, *flight):
        return False
    winds = [wind_at(weather, sortie.height_m) or CALM for _, weather in _weathers(problem, *flight)]
    for transit, wind in product(sortie.transits, winds):
        seconds = sum(legs_s(problem.airframe, transit.path, wind))
        if transit.passing_s and seconds > _SLOWER * (transit.passing_s[-1] - transit.passing_s[0]) + 1:
            return False
    return True


def with_gale(problem: Problem, until_s: float) -> Problem:
    """Return the problem with too much wind to fly in until a moment, whatever was forecast."""
    gale = problem.weather_at(until_s).model_copy(update={"gust_m_s": _GALE_M_S})
    later = (step for step in problem.forecast[1:] if step[0] > until_s)
    return replace(problem, forecast=[(0, gale), (until_s, problem.weather_at(until_s)), *later])


def zone_stop(problem: Problem, sortie: Sortie, since_s: float) -> tuple[float, EarlyCause] | None:
    """Return the first moment from `since_s` to its landing at which a zone lies across a sortie's path."""
    path, top_m = (
        shapely.LineString(sortie.path),
        max(sortie.height_m, *(t.height_m for t in sortie.transits)),
    )
    starts_s = (
        spans[0][0]
        for zone in problem.zones
        if zone.reaches(0, top_m)
        and (spans := zone.in_force(since_s, sortie.land.timestamp()))
        and path.intersects(shapely.make_valid(shapely.Polygon(zone.rings[0], zone.rings[1:])))
    )
    return None if (start_s := min(starts_s, default=None)) is None else (start_s, "zone")


def _weathers(problem: Problem, since_s: float, until_s: float) -> Iterator[tuple[float, Weather]]:
    yield since_s, problem.weather_at(since_s)
    first, end = (bisect_right(problem.forecast, at, key=lambda step: step[0]) for at in (since_s, until_s))
    yield from (step for step in problem.forecast[max(1, first) : end] if step[0] < until_s)


def _in_steps(problem: Problem, weather: Weather) -> tuple[object, ...]:
    wind = wind_at(weather, problem.survey.height_m) or CALM
    force = round(wind.mean_m_s / _WIND_STEP_M_S)
    return (
        grounding(problem.airframe, weather, problem.survey.height_m),
        force,
        round(wind.from_deg / _WIND_STEP_DEG) if force > 1 and wind.from_deg is not None else None,
        round(min(weather.visibility_m, _CLEAR_M) / _VISIBILITY_STEP_M),
        round(weather.precipitation_mm_h**0.5),
    )
