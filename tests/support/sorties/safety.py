"""The ways in which a plan's flights could be unsafe. Each check yields pairs of a rule and a detail."""

import math
from collections import defaultdict
from itertools import combinations, pairwise

import numpy as np

from support.sorties import physics
from support.sorties.physics import metres, place, transit_times, unix

APART_M, RING_M, DOCK_SPACING_S, OUT_OF_STEP_S = 10, 20, 5, 2.5


def flight(problem, sortie):
    """Check one sortie's path, speeds, weather, zones and energy."""
    airframe, transits, name = problem.airframe, sortie["transits"], (sortie["drone"], sortie["launch"])
    dock, sites = {d.id: d for d in problem.docks}[sortie["dock"]], {site.id: site for site in problem.sites}
    joined = [transits[0]["path"][0], *(point for transit in transits for point in transit["path"][1:])]
    if sortie["path"] != joined or not joined[0] == joined[-1] == [dock.lon, dock.lat]:
        yield "path", name
    if any(before["path"][-1] != after["path"][0] for before, after in pairwise(transits)):
        yield "path", name
    if (
        airframe.link_m
        and np.hypot(*(metres(problem, joined) - place(problem, dock)).T).max() > airframe.link_m
    ):
        yield "link", name
    for visit, transit in zip(sortie["visits"], transits, strict=False):
        off_m = math.dist(metres(problem, transit["path"][-1])[0], place(problem, sites[visit["site"]]))
        if off_m > RING_M or unix(visit["leave"]) <= unix(visit["arrive"]):
            yield "visit", name
    heights = pairwise([0, *[sortie["height_m"]] * len(sortie["visits"]), 0])
    for transit, times, ends in zip(transits, transit_times(sortie), heights, strict=True):
        if not _can_keep_time(problem, transit, times, ends) or transit["height_m"] > 120:
            yield "speed", name
    launch, land = unix(sortie["launch"]), unix(sortie["land"])
    for weather in physics.weathers(problem, launch, land):
        yield from ((cause, name) for cause in physics.groundings(problem, weather))
    time, east, north, height = physics.trajectory(problem, sortie).T
    for zone in problem.zones:
        (since, until), ceiling = (
            physics.in_force(zone),
            math.inf if zone.ceiling_m is None else zone.ceiling_m,
        )
        exposed = (since <= time) & (time <= until) & (zone.floor_m <= height) & (height <= ceiling)
        if physics.is_inside(problem, zone, np.column_stack([east, north])[exposed]).any():
            yield "zone", name
    sensing_w = sum(airframe.unit_power_w) / 2 * problem.rules.sensing.resource[-1]
    watching_s = sum(unix(visit["leave"]) - unix(visit["arrive"]) for visit in sortie["visits"])
    least_wh = (airframe.hover_power_w * (land - launch) + sensing_w * watching_s) / 3600
    if not least_wh - 0.01 <= sortie["energy_wh"] <= 1.3 * least_wh:
        yield "energy", name


def _can_keep_time(problem, transit, times, heights):
    airframe, passing, layer = problem.airframe, transit["passing_s"], transit["height_m"]
    steps = np.diff(metres(problem, transit["path"]), axis=0)
    return (
        passing[0] >= physics.vertical_s(airframe, heights[0], layer) - 0.01
        and passing[-1] + physics.vertical_s(airframe, layer, heights[1]) <= times[1] - times[0] + 0.01
        and all(
            physics.airspeed(problem, weather, step / (seconds + 0.02)) <= 1.005 * airframe.cruise_m_s
            for step, seconds in zip(steps, np.diff(passing), strict=True)
            for weather in physics.weathers(problem, *times)
        )
    )


def batteries(problem, sorties, statuses):
    """Follow every pack through its sorties, which are in order of launch."""
    airframe, limits = problem.airframe, problem.rules.limits
    percent = airframe.battery_wh / 100
    full = airframe.full_pct * percent
    landed = defaultdict(lambda: -math.inf, {drone: status[0] for drone, status in statuses.items()})
    packs = {(drone, at): pack for drone, status in statuses.items() for at, pack in enumerate(status[1])}
    for sortie in sorties:
        drone, launch, land = sortie["drone"], unix(sortie["launch"]), unix(sortie["land"])
        if launch < landed[drone] + airframe.turnaround_s or sortie["pack"] >= airframe.packs:
            yield "overlap", (drone, sortie["launch"])
        charge, back = packs.get((drone, sortie["pack"]), (full, 0))
        charge = min(full, charge + airframe.charge_w * max(0, launch - back - airframe.turnaround_s) / 3600)
        if charge < max(min(airframe.launch_pct, airframe.full_pct), sortie["launch_pct"]) * percent - 0.001:
            yield "charge", (drone, sortie["launch"])
        if (
            charge - (1 + limits.energy_margin) * sortie["energy_wh"]
            < limits.battery_reserve_pct * percent - 0.001
        ):
            yield "reserve", (drone, sortie["launch"])
        landed[drone], packs[drone, sortie["pack"]] = land, (charge - sortie["energy_wh"], land)


def most_aloft(sorties, since=-math.inf, until=math.inf):
    flights = [(unix(sortie["launch"]), unix(sortie["land"])) for sortie in sorties]
    moments = [max(since, launch) for launch, land in flights if launch <= until and land >= since]
    return max((sum(launch <= at <= land for launch, land in flights) for at in moments), default=0)


def separation(problem, sorties):
    paths = [physics.trajectory(problem, sortie) for sortie in sorties]
    for (a, path_a), (b, path_b) in combinations(zip(sorties, paths, strict=True), 2):
        if path_b[0, 0] > path_a[-1, 0] + DOCK_SPACING_S or a["drone"] == b["drone"]:
            continue
        names, shares_dock = (a["drone"], a["launch"], b["drone"], b["launch"]), a["dock"] == b["dock"]
        if shares_dock and any(
            abs(unix(a[end]) - unix(b[end])) < DOCK_SPACING_S for end in ("launch", "land")
        ):
            yield "dock spacing", names
        for lag_s in (-OUT_OF_STEP_S, 0, OUT_OF_STEP_S):
            shift = round((path_b[0, 0] + lag_s - path_a[0, 0]) / physics.STEP_S)
            one, other = path_a[max(0, shift) :], path_b[max(0, -shift) :]
            one, other = one[: len(other), 1:], other[: len(one), 1:]
            apart = one - other
            close = (np.hypot(apart[:, 0], apart[:, 1]) < APART_M) & (abs(apart[:, 2]) < APART_M - 1e-3)
            if shares_dock:  # Docks side by side stand clear of each other.
                for path in (one, other):
                    close &= np.hypot(*(path[:, :2] - path_a[0, 1:3]).T) > 0.01
            if close.any():
                yield "separation", (*names, lag_s, one[close][0], other[close][0])
                break
