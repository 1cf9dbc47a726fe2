"""Fitting observed weather to the period of a scenario's counts."""

from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.reader import CountFile
from cgrdqn.inputs.weather.reader import Observations
from cgrdqn.protocol.fleets import WEATHER_STALE_S


def fit_weather(observed: Observations, counts: CountFile, zone: ZoneInfo, align: bool) -> dict[str, Any]:
    """Return [weather] settings: the counts' period, or with `align` a shift onto the counts' dates.

    The shift is in whole days, so each observation keeps its time of day in UTC. Shifted weather is kept
    whole: the scenario repeats the counts as a typical day, which suits weather of any date.
    """
    since, last = (
        time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
        for time in (counts.start, counts.end)
    )
    until = last + timedelta(minutes=max(site.interval_min for site in counts.sites))
    if align:
        return {"shift_days": (since.date() - observed.start.astimezone(zone).date()).days}
    valid_for = timedelta(seconds=WEATHER_STALE_S)  # An observation still holds for this long.
    if not any(since - valid_for < time < until for time in observed.air) or observed.end < since:
        problem = (
            f"the counts ({period(since, until, zone)}) and the weather "
            f"({period(observed.start, observed.end, zone)}) do not overlap, in {zone.key} time. "
            "Add --align-weather to move the weather to the counts' dates."
        )
        undated = observed.month is not None  # Then the notes say if its month was guessed, a likely cause.
        raise InputError(" ".join([problem, *(observed.notes if undated else [])]))
    return {"since": _with_fixed_offset(since), "until": _with_fixed_offset(until)}


def period(start: datetime, end: datetime, zone: ZoneInfo) -> str:
    return f"{start.astimezone(zone):%Y-%m-%d %H:%M} to {end.astimezone(zone):%Y-%m-%d %H:%M}"


def _with_fixed_offset(time: datetime) -> datetime:
    """Return the time with a UTC offset in place of its zone, which TOML cannot hold."""
    return datetime.fromisoformat(time.isoformat())
