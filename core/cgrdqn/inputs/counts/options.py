"""The user's options for reading a count file. Imports nothing heavy."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.options import DateOrder, DecimalMark

MAX_INTERVAL_MIN = 366 * 1440


class Role(StrEnum):
    """What a column means. A part is an approach, direction, lane, class or detector within a site."""

    SITE = "site"
    PART = "part"
    LAT = "lat"
    LON = "lon"
    LATLON = "latlon"
    LONLAT = "lonlat"
    DATE = "date"
    YEAR = "year"
    MONTH = "month"
    DAY = "day"
    TIME = "time"
    MINUTE = "minute"
    COUNT = "count"
    VEHICLE = "vehicle"
    """In place of a count: a column that shows each row to be one vehicle."""


@dataclass(frozen=True)
class CountOptions:
    """Whatever is left unset is worked out from the file. `position` is latitude, then longitude."""

    columns: Mapping[Role, tuple[str, ...]] = field(default_factory=dict)
    date_order: DateOrder | None = None
    position: tuple[float, float] | None = None
    decimal: DecimalMark | None = None
    interval_min: int | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    timezone: str | None = None
    """The sites' time zone. Times with a UTC offset are converted to it."""
    crs: str | None = None
    date: datetime.date | None = None
    """The day of the counts, for a file whose rows have none."""
    weekdays: bool = False
    """Whether the typical day leaves out Saturdays and Sundays."""

    def __post_init__(self) -> None:
        for role, names in self.columns.items():
            if len(names) > 1 and role not in (Role.PART, Role.COUNT):
                raise InputError(f"--column: {role} takes one column, but {len(names)} were given")
        if self.position and not (abs(self.position[0]) <= 90 and abs(self.position[1]) <= 180):
            raise InputError("--position: expected a latitude within ±90, then a longitude within ±180")
        if self.interval_min is not None and not 1 <= self.interval_min <= MAX_INTERVAL_MIN:
            raise InputError(f"--interval-min: expected 1 to {MAX_INTERVAL_MIN:,}, got {self.interval_min}")
        if self.columns.get(Role.COUNT) and self.columns.get(Role.VEHICLE):
            raise InputError("--column: give count, or vehicle if each row is one vehicle, but not both")
        if self.date and not 1920 <= self.date.year < 2200:
            raise InputError(f"--date: expected a year from 1920 to 2199, got {self.date}")
