"""A survey: when sites are to be watched, and the docks that drones fly from."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, PlainSerializer, model_validator

from cgrdqn.model.energy import Airframe
from cgrdqn.model.settings import (
    MAX_DRONES,
    NOT_BOOLEAN,
    Frozen,
    Latitude,
    Limits,
    Longitude,
    at_most,
    refuse_repeats,
)

CEILING_M = 120
_DAY_MIN = 24 * 60
_WINDOW = re.compile(r"\s*(\d?\d):([0-5]\d)\s*[-\u2013]\s*(\d?\d):([0-5]\d)\s*")

Span = tuple[float, float]
"""From one Unix time until another."""


def _minutes(window: str) -> tuple[int, int]:
    """Return a window's ends in minutes from midnight. One that runs overnight ends after 1,440."""
    if found := _WINDOW.fullmatch(window):
        since, until = (60 * int(found[at]) + int(found[at + 1]) for at in (1, 3))
        if since < _DAY_MIN and until <= _DAY_MIN and since != until:
            return since, until if until > since else until + _DAY_MIN
    raise ValueError('expected two different times of day, such as "07:00-09:00"')


def _checked_window(window: str) -> str:
    _minutes(window)
    return window


def _checked_windows(windows: tuple[str, ...]) -> tuple[str, ...]:
    spans = sorted(map(_minutes, windows))
    if any(end > start for (_, end), (start, _) in pairwise([*spans, (spans[0][0] + _DAY_MIN, 0)])):
        raise ValueError("two of them overlap")
    return windows


class Survey(Frozen):
    start: Annotated[date, Field(ge=date(1970, 1, 2), le=date(2200, 1, 1))]
    """The first day, as a local date."""
    days: Annotated[int, Field(ge=1, le=366), NOT_BOOLEAN] = 1
    weekends: bool = True
    """If false, Saturdays and Sundays among those days are left out."""
    timezone: Annotated[ZoneInfo, PlainSerializer(str)] | None = None
    """Default: the first site's."""
    windows: Annotated[
        tuple[Annotated[str, AfterValidator(_checked_window)], ...],
        Field(min_length=1),
        at_most(24),
        AfterValidator(_checked_windows),
    ] = ("00:00-24:00",)
    share: Annotated[float, Field(gt=0, le=1), NOT_BOOLEAN] = 1
    """Of each hour of each window, for each site. At 1 the watch has no break."""
    once_min: Annotated[float, Field(ge=1, le=1_440), NOT_BOOLEAN] | None = None
    """In place of a share: watch each site for this many minutes, once in the whole survey."""
    height_m: Annotated[float, Field(ge=20, le=CEILING_M), NOT_BOOLEAN] = 100

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if self.once_min and self.share < 1:
            raise ValueError("give share or once_min, not both")
        if not self.dates:
            raise ValueError("weekends = false leaves no day")
        return self

    @property
    def dates(self) -> list[date]:
        days = (self.start + timedelta(days=number) for number in range(self.days))
        return [day for day in days if self.weekends or day.weekday() < 5]

    def spans(self, zone: tzinfo) -> list[Span]:
        """Return the windows of every day, in order. They follow the local clock when it changes."""
        spans = []
        for day in self.dates:
            midnight = datetime.combine(day, time(), zone)
            for window in sorted(map(_minutes, self.windows)):
                since_s, until_s = ((midnight + timedelta(minutes=end)).timestamp() for end in window)
                if since_s < until_s:
                    spans.append((since_s, until_s))
        return spans


def _checked_dock_id(name: str) -> str:
    if not re.fullmatch(r"(?! )[^{}:/\\\ufffd]+", name) or not name.isprintable():
        raise ValueError("expected printable characters, with no brace, colon or slash")
    return name


class Dock(Frozen):
    id: Annotated[str, Field(max_length=58), AfterValidator(_checked_dock_id)]
    """Its drones are called ID-1, ID-2 and so on."""
    lat: Latitude
    lon: Longitude
    drones: Annotated[int, Field(ge=1, le=MAX_DRONES), NOT_BOOLEAN] = 1
    """As many docks, side by side."""

    @property
    def drone_ids(self) -> list[str]:
        return [f"{self.id}-{number}" for number in range(1, self.drones + 1)]


def check_docks(docks: Sequence[Dock], airframe: Airframe, limits: Limits) -> None:
    """Raise ValueError, naming the field, unless these docks can fly this airframe."""
    refuse_repeats("dock", (dock.id for dock in docks))
    if sum(dock.drones for dock in docks) > MAX_DRONES:
        raise ValueError(f"docks: they hold over {MAX_DRONES:,} drones, the limit")
    if docks and limits.battery_reserve_pct >= airframe.full_pct:
        raise ValueError("limits.battery_reserve_pct must be under airframe.full_pct")
