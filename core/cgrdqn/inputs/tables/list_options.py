"""What a user can say about a list of sites or drones. Loads nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cgrdqn.inputs.counts.options import DecimalMark

SITE_ROLES = ("id", "lat", "lon", "latlon", "lonlat", "priority", "traffic", "radius")
FLEET_ROLES = ("id", "lat", "lon", "latlon", "lonlat", "site", "sensors", "battery", "power")


@dataclass(frozen=True)
class ListOptions:
    """Whatever is left unset is worked out from the file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """Column names by role."""
    encoding: str = "utf-8"
    sheet: str | None = None
    crs: str | None = None
    decimal: DecimalMark | None = None
