"""The user's options for reading tables, and lists of sites or drones. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

SITE_ROLES = ("id", "name", "lat", "lon", "latlon", "lonlat", "priority", "traffic", "radius")
DOCK_ROLES = ("id", "lat", "lon", "latlon", "lonlat", "drones")
FLEET_ROLES = ("id", "lat", "lon", "latlon", "lonlat", "site", "sensors", "battery", "power")


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


@dataclass(frozen=True)
class ListOptions:
    """Whatever is left unset is worked out from the file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """Column names by role."""
    encoding: str = "utf-8"
    sheet: str | None = None
    crs: str | None = None
    decimal: DecimalMark | None = None
