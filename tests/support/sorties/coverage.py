"""Whether a plan tells the truth about what it watches, worked out second by second."""

import math
from datetime import datetime, timedelta

import numpy as np

from support.sorties import physics
from support.sorties.physics import place, unix
from support.sorties.safety import most_aloft

SHORTAGES = {"too_few_drones", "max_airborne", "separation"}


def windows(problem):
    survey = problem.survey
    for day in (survey.start + timedelta(days=number) for number in range(survey.days)):
        midnight = datetime(day.year, day.month, day.day, tzinfo=problem.timezone)
        for window in survey.windows if survey.weekends or day.isoweekday() < 6 else ():
            since, until = (timedelta(hours=int(end[:2]), minutes=int(end[3:])) for end in window.split("-"))
            until += timedelta(days=until < since)
            yield int((midnight + since).timestamp()), int((midnight + until).timestamp())


def _seconds(spans):
    return np.unique(np.concatenate([np.arange(0), *(np.arange(int(a), int(b)) for a, b in spans)]))


def _asks(problem, site):
    """Yield sets of seconds, each with how many of them are to be watched."""
    survey, spans = problem.survey, list(windows(problem))
    urgent = _seconds(
        (each.since_s, math.ceil(each.until_s)) for each in problem.incidents if each.site == site
    )
    yield urgent, len(urgent)
    hours = [[(at, min(at + 3600, until))] for since, until in spans for at in range(since, until, 3600)]
    for group in [spans] if survey.once_min else hours:
        seconds = np.setdiff1d(_seconds(group), urgent, assume_unique=True)
        yield seconds, min(len(seconds), round(60 * (survey.once_min or 0) or survey.share * len(seconds)))


def accounts(problem, plan, earlier_visits, now_s):
    visits = [*earlier_visits, *(visit for sortie in plan["sorties"] for visit in sortie["visits"])]
    asked = missed = 0
    for site in (site.id for site in problem.sites):
        seen = _seconds((unix(v["arrive"]), unix(v["leave"])) for v in visits if v["site"] == site)
        gaps = [(unix(gap["from"]), unix(gap["to"])) for gap in plan["unwatched"] if gap["site"] == site]
        dark, missed_before = _seconds(gaps), missed
        for seconds, wanted in _asks(problem, site):
            watched, ahead = np.isin(seconds, seen), seconds >= now_s
            missing = min(max(0, wanted - watched.sum()), (ahead & ~watched).sum())
            if np.isin(seconds[ahead & ~watched], dark).sum() != missing:
                yield "unwatched", site
            asked, missed = asked + min(wanted, ahead.sum()), missed + missing
        if sum(until - since for since, until in gaps) != missed - missed_before:
            yield "unwatched", site
    if abs(plan["watched_share"] - (1 - missed / (asked or 1))) > 1e-9:
        yield "watched_share", (plan["watched_share"], missed, asked)
    if abs(plan["energy_wh"] - sum(sortie["energy_wh"] for sortie in plan["sorties"])) > 0.001:
        yield "energy", "total"


def is_true(problem, gap, sorties, progress):
    """Return whether a gap's cause holds at about its time, and no other plainly holds instead."""
    airframe, limits, cause = problem.airframe, problem.rules.limits, gap["cause"]
    site = place(problem, next(site for site in problem.sites if site.id == gap["site"]))
    since, until = unix(gap["from"]), unix(gap["to"])
    usable_wh = airframe.battery_wh * (airframe.full_pct - limits.battery_reserve_pct) / 100
    flight_s = 3600 * usable_wh / (1 + limits.energy_margin) / airframe.hover_power_w
    distance_m = min(math.dist(site, place(problem, dock)) for dock in problem.docks)
    climbs_s = sum(physics.vertical_s(airframe, *ends) for ends in ((0, 120), (120, 0)))
    around = physics.weathers(problem, since - flight_s, until + flight_s)
    zones = [
        z
        for z in problem.zones
        if physics.in_force(z)[0] < until + flight_s and physics.in_force(z)[1] > since - flight_s
    ]

    def reach(wind_m_s):
        """The share of a battery or the link that the trip takes, against a wind each way."""
        trip_s = 2 * (distance_m + 20) / max(1e-9, airframe.cruise_m_s - wind_m_s) + climbs_s
        return max(trip_s / flight_s, (distance_m + 20) / (airframe.link_m or math.inf))

    strongest = max(physics.aloft(problem, weather.wind_m_s) for weather in around)
    if cause == "out_of_range":
        return reach(0) > 0.8
    if reach(0) > 1.1:
        return False
    if cause == "zone":
        return any(zone.floor_m <= 120 for zone in zones)
    if cause not in SHORTAGES:
        blown_off = cause == "wind" and strongest > 0 and (reach(strongest) > 0.8 or bool(zones))
        return blown_off or any(cause in physics.groundings(problem, weather) for weather in around)
    if any(physics.groundings(problem, weather) for weather in physics.weathers(problem, since, until)):
        return False
    for zone in zones:
        starts, ends = physics.in_force(zone)
        is_high = zone.floor_m <= problem.survey.height_m <= (zone.ceiling_m or math.inf)
        if is_high and starts < until and since < ends and physics.is_inside(problem, zone, site)[0]:
            return False
    aloft = most_aloft(sorties, since - 2 * flight_s, until + flight_s)
    if cause == "max_airborne":
        return limits.max_airborne is not None and aloft >= limits.max_airborne
    if cause == "separation":
        # A look's shortfall is shown at the end of its hour or window, not when it was flown.
        is_look = problem.survey.once_min or problem.survey.share < 1
        return (most_aloft(sorties) if is_look else aloft) > 1
    is_simple = not zones and not any(physics.groundings(problem, weather) for weather in around)
    if is_simple and reach(strongest) < 0.4 and since > progress.now_s + flight_s:
        return not _has_spare(problem, site, distance_m, sorties, progress)
    return True


def _has_spare(problem, site, distance_m, sorties, progress):
    """Return whether the nearest dock has a drone that the plan never flies, and could."""
    used = {sortie["drone"] for sortie in sorties} | progress.out_of_service | set(progress.drones)
    nearest = (dock for dock in problem.docks if math.dist(site, place(problem, dock)) <= distance_m)
    return any(f"{dock.id}-{at + 1}" not in used for dock in nearest for at in range(dock.drones))
