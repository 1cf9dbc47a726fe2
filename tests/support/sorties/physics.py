"""The checker's own geodesy, weather, zones and trajectories."""

import math
from datetime import datetime
from itertools import pairwise

import numpy as np

STEP_S = 0.5


def unix(text):
    return datetime.fromisoformat(text).timestamp()


def _earth_centred(lon_lat):
    lon, lat = np.radians(np.asarray(lon_lat, float).reshape(-1, 2)).T
    squashed = 0.00669437999
    radius = 6_378_137 / np.sqrt(1 - squashed * np.sin(lat) ** 2)
    flat = radius * np.cos(lat)
    return np.column_stack([flat * np.cos(lon), flat * np.sin(lon), radius * (1 - squashed) * np.sin(lat)])


def metres(problem, lon_lat):
    """Return (n, 2) metres east and north, on the plane that touches the Earth at the first dock."""
    origin = problem.docks[0].lon, problem.docks[0].lat
    lon, lat = np.radians(origin)
    east = -np.sin(lon), np.cos(lon), 0
    north = -np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)
    return (_earth_centred(lon_lat) - _earth_centred(origin)) @ np.array([east, north]).T


def place(problem, thing):
    return metres(problem, (thing.lon, thing.lat))[0]


def weathers(problem, since, until):
    starts = [-math.inf, *(start for start, _ in problem.forecast[1:]), math.inf]
    steps = zip(pairwise(starts), problem.forecast, strict=True)
    return [weather for (start, end), (_, weather) in steps if start < until and since < end]


def aloft(problem, speed):
    return (speed or 0) * (problem.survey.height_m / 10) ** 0.25


def groundings(problem, weather):
    airframe, gust = problem.airframe, max(weather.gust_m_s or 0, 1.25 * (weather.wind_m_s or 0))
    coldest, hottest = airframe.temperature_c
    found = {
        "wind": aloft(problem, gust) > airframe.max_wind_m_s or gust > airframe.max_landing_wind_m_s,
        "rain": airframe.max_rain_mm_h is not None and weather.precipitation_mm_h > airframe.max_rain_mm_h,
        "temperature": weather.temperature_c is not None and not coldest <= weather.temperature_c <= hottest,
    }
    return {cause for cause, holds in found.items() if holds}


def airspeed(problem, weather, velocity):
    """Return the airspeed that a ground velocity takes, by subtracting the wind from it."""
    speed = aloft(problem, weather.wind_m_s)
    if weather.wind_from_deg is None:
        return math.hypot(*velocity) + speed
    source = math.radians(weather.wind_from_deg)
    return math.hypot(velocity[0] + speed * math.sin(source), velocity[1] + speed * math.cos(source))


def in_force(zone):
    return (
        zone.since.timestamp() if zone.since else -math.inf,
        zone.until.timestamp() if zone.until else math.inf,
    )


def is_inside(problem, zone, points):
    """Return which of some points, in metres, lie in a zone's outline and in none of its holes."""
    east, north = np.asarray(points).reshape(-1, 2).T
    inside = np.zeros(len(east), bool)
    for ring in zone.rings:
        for (x0, y0), (x1, y1) in pairwise(metres(problem, [*ring, ring[0]])):
            if y0 != y1:
                inside ^= ((y0 > north) != (y1 > north)) & (east < x0 + (north - y0) * (x1 - x0) / (y1 - y0))
    return inside


def transit_times(sortie):
    """Return when each transit sets off and must be over."""
    stays = (visit[end] for visit in sortie["visits"] for end in ("arrive", "leave"))
    times = [unix(text) for text in (sortie["launch"], *stays, sortie["land"])]
    return list(zip(times[::2], times[1::2], strict=True))


def vertical_s(airframe, from_m, to_m):
    return max(
        (to_m - from_m) / airframe.climb_m_s, (from_m - to_m) / (airframe.descent_m_s or airframe.climb_m_s)
    )


def trajectory(problem, sortie):
    """Return rows of time, east, north and height, from launch to landing."""
    rows, height = [], 0
    for transit, (start, _) in zip(sortie["transits"], transit_times(sortie), strict=True):
        points, layer = metres(problem, transit["path"]), transit["height_m"]
        rows.append((start, *points[0], height))
        rows += [(start + at, *point, layer) for at, point in zip(transit["passing_s"], points, strict=True)]
        height = 0 if transit is sortie["transits"][-1] else sortie["height_m"]
        rows.append((rows[-1][0] + vertical_s(problem.airframe, layer, height), *points[-1], height))
    known, times = np.array(rows).T, np.arange(unix(sortie["launch"]), unix(sortie["land"]), STEP_S)
    return np.column_stack([times, *(np.interp(times, known[0], column) for column in known[1:])])
