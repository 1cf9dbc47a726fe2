"""Reads a list of drones from CSV or xlsx."""

import re
from dataclasses import dataclass
from pathlib import Path

from cgrdqn.errors import InputError, naming
from cgrdqn.inputs.tables import listing
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.inputs.tables.columns import is_named, plain
from cgrdqn.inputs.tables.listing import Listing, ListReading
from cgrdqn.inputs.tables.loading import load
from cgrdqn.inputs.tables.options import ListOptions
from cgrdqn.inputs.tables.positions import written_position
from cgrdqn.model.settings import MAX_DRONES, MODALITIES, Modality
from cgrdqn.protocol.reports import checked_drone_id

_DRONE = "(drone|uav|aircraft|unit|vehicle|drohne)"
_NAMES: listing.Names = {
    "id": (
        rf"{_DRONE} ?(id|no|nr|number)",
        "id",
        rf"{_DRONE}( name)?",
        "name|call ?sign",
        "serial( no| number)?|tail number|registration",
    ),
    "site": (
        r"((home|assigned) )?(station|site)( ?(id|name))?|stationed at",
        r"home( base)?|base|post|location|intersection|standort",
    ),
    "sensors": (r"sensors?( types?)?|sensoren|payloads?|modalit(y|ies)|equipment",),
    "battery": (r"(battery|batt|charge|soc|akku)( (level|charge|remaining))?( (pct|percent(age)?))?",),
    "power": (r"(unit|sensors?|sensing|payload) power( (w|watts))?", "power( (w|watts))?|watts"),
}
_SENSOR_WORDS: dict[str, tuple[Modality, ...]] = {
    "rgb|cam(era)?s?|kamera|video|eo|optical|visual": ("rgb",),
    "lidars?|laser": ("lidar",),
    "both|all": MODALITIES,
    "and|only|with": (),
}
_SENSOR_NAME = "(has )?(rgb|camera|lidar)"


@dataclass(frozen=True)
class FleetDrone:
    """A drone in a fleet list. Its station is a position, a site's id, or both."""

    id: str
    lat: float | None = None
    lon: float | None = None
    site: str | None = None
    sensors: tuple[Modality, ...] | None = None
    unit_power_w: float | None = None
    battery_pct: float | None = None


@dataclass(frozen=True)
class FleetFile:
    drones: list[FleetDrone]
    """In the file's order."""
    reading: ListReading


def read_fleet(path: Path, options: ListOptions = ListOptions()) -> FleetFile:  # noqa: B008 (it is frozen)
    """Return a file's drones. Raise InputError, naming the file, if it is unreadable or ambiguous."""
    with naming(path):
        table = listing.parse_list(load(path, listing.MAX_BYTES), _NAMES, options, _could_be_drones)
        return _fleet(Listing(table, _NAMES, options))


def _could_be_drones(header: list[str]) -> bool:
    drone_columns = "|".join((f"{_DRONE}.*", *_NAMES["sensors"], *_NAMES["battery"], *_NAMES["power"]))
    return any(is_named(name, drone_columns) for name in header)


def _fleet(rows: Listing) -> FleetFile:
    header = quoted(*rows.cells.columns)
    if "id" not in rows.columns:
        raise InputError(f"found no drone ids among {header}; name them with --column id=NAME")
    if not rows.has_positions and "site" not in rows.columns:
        raise InputError(
            f"found no stations among {header}; name them with --column site=NAME, "
            "or with --column lat=NAME --column lon=NAME"
        )
    if len(rows.cells) > MAX_DRONES:
        raise InputError(f"it lists {len(rows.cells):,} drones; the limit is {MAX_DRONES:,}")
    ids, sites, places = rows.texts("id"), rows.texts("site"), rows.positions()
    for row, name in enumerate(ids):
        if written := written_position(sites[row]):
            sites[row], places[row] = "", places[row] or written
        try:
            checked_drone_id(name)
        except ValueError as error:
            raise rows.fault(row, ["id"], f"cannot be used: {error}") from None
        if not (sites[row] or places[row]):
            raise rows.fault(row, ["id"], "has no station; give it a site or a position")
    values = zip(_sensors(rows), rows.numbers("power", 0.001, 1e4, "w|watts?"), _charges(rows), strict=True)
    drones = [
        FleetDrone(name, at and at[0], at and at[1], site or None, *rest)
        for name, at, site, rest in zip(ids, places, sites, values, strict=True)
    ]
    # A repeat is refused: it is likely a row copied for another drone and never renamed.
    for row, again in enumerate(rows.repeats(ids, drones)):
        if again:
            raise rows.fault(row, ["id"], "is listed twice")
    return FleetFile(drones, rows.reading())


def _sensors(rows: Listing) -> list[tuple[Modality, ...] | None]:
    if "sensors" not in rows.columns and (flags := [n for n in rows.cells if is_named(str(n), _SENSOR_NAME)]):
        raise InputError(
            f"column {quoted(str(flags[0]))} is named after a sensor; "
            "list each drone's sensors in one column, 'sensors', such as rgb+lidar"
        )
    carried: list[tuple[Modality, ...] | None] = []
    for row, text in enumerate(rows.texts("sensors")):
        words = plain(text.lower()).split()
        meant = [each for w in words for pattern, each in _SENSOR_WORDS.items() if re.fullmatch(pattern, w)]
        sensors = tuple(modality for modality in MODALITIES if any(modality in each for each in meant))
        if words and (len(meant) < len(words) or not sensors):
            raise rows.fault(row, ["sensors"], "is not rgb (or camera), lidar, or both, as in rgb+lidar")
        carried.append(sensors or None)
    return carried


def _charges(rows: Listing) -> list[float | None]:
    charges = rows.numbers("battery", 0, 100, "%")
    # A spreadsheet keeps 80% as 0.8.
    if 0 < max(filter(None, charges), default=0) <= 1 and "%" not in "".join(rows.texts("battery")):
        rows.notes.append("No battery is over 1, so they are read as shares of a full charge.")
        return [None if share is None else round(100 * share, 6) for share in charges]
    return charges
