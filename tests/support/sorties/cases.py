"""Surveys laid out in metres, and seeded random ones."""

import math
from dataclasses import replace
from datetime import UTC, date, datetime
from random import Random
from zoneinfo import ZoneInfo

from cgrdqn.model.energy import Airframe
from cgrdqn.model.settings import Limits, Rules, Weather
from cgrdqn.model.site import WatchedSite
from cgrdqn.model.survey import Dock, Survey
from cgrdqn.model.zones import Zone
from cgrdqn.sorties.problem import DroneStatus, Incident, Pack, Problem, Progress

BERLIN, TAVEUNI = (13.54, 52.43), (179.999, -16.8)
DAY = Weather(sun_elevation_deg=45, wind_m_s=0)


def lon_lat(east_m, north_m, origin=BERLIN):
    lon = origin[0] + east_m / (111_500 * math.cos(math.radians(origin[1])))
    return (lon + 180) % 360 - 180, origin[1] + north_m / 111_270


def ring(count, radius_m, centre=(0, 0)):
    turns = (2 * math.pi * at / count for at in range(count))
    return [(centre[0] + radius_m * math.cos(turn), centre[1] + radius_m * math.sin(turn)) for turn in turns]


def scattered(rng, count, reach_m):
    return [(rng.uniform(-reach_m, reach_m), rng.uniform(-reach_m, reach_m)) for _ in range(count)]


def zone(*rings, origin=BERLIN, **keys):
    return Zone(name="zone", rings=[[lon_lat(*point, origin) for point in each] for each in rings], **keys)


def survey(sites, docks, *, origin=BERLIN, weather=DAY, priorities=(), airframe=(), limits=(), **keys):
    """Return a problem for Dock 3s. `docks` is a number of drones at the origin, or places with numbers."""

    def at(point):
        return dict(zip(("lon", "lat"), lon_lat(*point, origin), strict=True))

    docks = [((0, 0), docks)] if isinstance(docks, int) else docks
    priorities = priorities or [1] * len(sites)
    return Problem(
        Survey(**{"start": date(2027, 5, 3), "windows": ["07:00-08:00"]} | keys),
        ZoneInfo("Europe/Berlin"),
        [WatchedSite(id=f"s{n}", priority=priorities[n], **at(point)) for n, point in enumerate(sites)],
        [Dock(id=f"d{n}", drones=drones, **at(point)) for n, (point, drones) in enumerate(docks)],
        Airframe(**{"battery_wh": 150, "hover_power_w": 190} | dict(airframe)),
        Rules(limits=Limits(**{"battery_reserve_pct": 25} | dict(limits))),
        [(0, weather)],
    )


def random_survey(seed):
    rng = Random(seed)
    origin, reach_m = rng.choice((BERLIN, BERLIN, TAVEUNI)), rng.choice((40, 400, 1_500, 1_500, 3_000))
    sites = scattered(rng, rng.randint(1, 5), reach_m) + rng.choice(([], [], [], [(30_000, 0)]))
    places = rng.choice(([], [], sites[:1])) + scattered(rng, rng.randint(1, 2), reach_m)
    airframe = {
        "packs": rng.choice((1, 1, 4)),
        "charge_w": rng.choice((90, 266)),
        "turnaround_s": rng.choice((0, 60.4, 180)),
        "descent_m_s": rng.choice((None, 2)),
        "link_m": rng.choice((None, None, 2_000)),
        "max_rain_mm_h": 2,
    }
    times = (
        {"windows": ["07:00-08:30"]},
        {"windows": ["07:10-07:50", "08:00-08:45"]},
        {"windows": ["23:30-00:30"], "days": 2},
        {"windows": ["16:00-16:40"], "days": 4, "start": date(2027, 5, 7), "weekends": False},
        {"windows": ["01:40-03:20"], "start": date(2027, 3, 28)},
        {"windows": ["01:50-03:05"], "start": date(2027, 10, 31)},
    )
    asks = ({}, {}, {"share": rng.choice((0.1, 0.25, 0.6))}, {"once_min": rng.choice((2, 12, 35))})
    problem = survey(
        sites,
        [(point, rng.randint(1, 5)) for point in places],
        origin=origin,
        priorities=[rng.choice((0, 1, 1, 3)) for _ in sites],
        airframe=airframe,
        limits={"max_airborne": rng.choice((None, None, None, 1, 3))},
        height_m=rng.choice((20, 60, 100, 100, 120)),
        **rng.choice(times) | rng.choice(asks),
    )

    def moment():
        since_s, until_s = rng.choice(problem.windows)
        return round(rng.uniform(since_s - 600, until_s))

    changes_s = sorted({0, *(moment() for _ in range(rng.choice((0, 1, 4))))})
    starts_s = [moment() + 0.5 for _ in range(rng.choice((0, 0, 1, 2)))]
    # Zones near longitude 180 lie on one side of it or the other, as GeoJSON has them.
    zones = (
        _random_zone(rng, origin, rng.choice([*sites, *places]), moment())
        for _ in range(rng.choice((0, 0, 3)))
    )
    return replace(
        problem,
        forecast=[(time_s, _random_weather(rng)) for time_s in changes_s],
        zones=[each for each in zones if len({lon > 0 for lon, _ in each.rings[0]}) == 1],
        incidents=[
            Incident(rng.choice(problem.sites).id, at, at + rng.randint(300, 2_400), 5) for at in starts_s
        ],
    )


def _random_weather(rng):
    return Weather(
        sun_elevation_deg=45,
        visibility_m=rng.choice((10_000,) * 4 + (200,)),
        wind_m_s=rng.choice((None, 0, rng.uniform(0, 4), rng.uniform(2, 7))),
        wind_from_deg=rng.choice((None, rng.uniform(0, 360), rng.uniform(0, 360))),
        precipitation_mm_h=rng.choice((0,) * 15 + (5,)),
        temperature_c=rng.choice((None,) * 15 + (-30,)),
    )


def _random_zone(rng, origin, near, time_s):
    radius_m = rng.uniform(30, 300)
    centre = [at + rng.uniform(-400, 400) for at in near]
    rings = [ring(rng.randint(4, 9), radius_m, centre), *rng.choice(([], [ring(4, radius_m / 2, centre)]))]
    since, until = (datetime.fromtimestamp(time_s + after_s, UTC) for after_s in (0, 1_500))
    period = rng.choice(({}, {"since": since}, {"until": until}, {"since": since, "until": until}))
    return zone(*rings, origin=origin, **period | rng.choice(({}, {}, {"ceiling_m": 40}, {"floor_m": 105})))


def part_way(problem, plan, seed):
    """Return a plan's progress at a random time, with a drone out of service and perhaps one run flat."""
    rng = Random(seed)
    now_s = rng.uniform(*rng.choice(problem.windows))
    settled_s = now_s + rng.choice((0, 0, 900))
    sorties = [sortie for sortie in plan.sorties if sortie.launch.timestamp() < settled_s]
    names = [name for dock in problem.docks for name in dock.drone_ids]
    idle = [name for name in names if all(sortie.drone != name for sortie in sorties)]
    flat = DroneStatus(now_s - 10, (Pack(20, now_s - 10),) * problem.airframe.packs)
    visits = [visit for sortie in sorties for visit in sortie.visits]
    return Progress(now_s, dict.fromkeys(idle[:1], flat), frozenset([rng.choice(names)]), visits, sorties)
