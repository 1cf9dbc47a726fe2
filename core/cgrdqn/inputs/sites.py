"""Reads a list of sites from GeoJSON, CSV or xlsx."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names as count_names
from cgrdqn.inputs.counts.options import Role
from cgrdqn.inputs.tables import listing, positions
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.delimited import decode
from cgrdqn.inputs.tables.geojson import GEOMETRY, parse_features
from cgrdqn.inputs.tables.list_options import ListOptions
from cgrdqn.inputs.tables.listing import Listing, ListReading
from cgrdqn.inputs.tables.table import load

_DAILY = r"(.* )?(aadt|adt|aadf|dtv|tmja|imd|daily|per day)( .*)?"
_NAMES: listing.Names = {
    # The same names as in a count file, so that the ids of the two files match.
    "id": (*count_names.NAMES[Role.SITE], "label|title|code|ref|nom|nombre|naam|bezeichnung"),
    "priority": ("(site )?(priority|weight|importance)|prio|prioritat|priorite|prioridad",),
    "traffic": (
        r"((traffic|flow|volume) )*(vph|(veh|vehicles|kfz) (per )?h(r|our)?)|hourly (traffic|flow|volume)",
        "traffic|flow",
        "aadt|adt|aadf|dtv|tmja|imd|daily (traffic|volume)|vehicles per day",
    ),
    "radius": ("radius( m| metres| meters)?|rayon( m)?",),
}


@dataclass(frozen=True)
class Site:
    id: str
    lat: float
    lon: float
    priority: float | None = None
    traffic_vph: float | None = None
    radius_m: float | None = None


@dataclass(frozen=True)
class SitesFile:
    sites: list[Site]
    """In the file's order."""
    reading: ListReading

    @property
    def skipped_rows(self) -> int:
        return self.reading.skipped_rows


def read_sites(path: Path, options: ListOptions = ListOptions()) -> SitesFile:  # noqa: B008 (it is frozen)
    """Raises InputError, naming the file, where it is unreadable or can be read in two ways."""
    try:
        return _sites(_listing(path, options))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _listing(path: Path, options: ListOptions) -> Listing:
    data = load(path, listing.MAX_BYTES)
    if path.suffix.lower() not in (".geojson", ".json") and not re.match(rb"(\xef\xbb\xbf)?\s*\{", data):
        table = listing.parse_list(data, _NAMES, options, _could_be_sites)
        return Listing(table, _NAMES, options, unwanted_kind="drone")
    table, crs = parse_features(decode(data, options.encoding))
    columns = {**options.columns}
    if not columns.keys() & set(positions.ROLES) and (table.cells[GEOMETRY] != "").any():
        columns["lonlat"] = GEOMETRY
    rows = Listing(
        table, _NAMES, replace(options, columns=columns, crs=options.crs or crs), "feature", "drone"
    )
    if (shapes := rows.cells[GEOMETRY].str.match('{"type": "(?!Point)')).all():
        rows.notes.append("Each site is the middle of its line or shape.")
    else:  # Beside points, it is a boundary or a road drawn for show.
        rows.skip(shapes, "not a point")
    return rows


def _could_be_sites(header: list[str]) -> bool:
    others = rf".*\b(drones?|battery|sensors)\b.*|{count_names.NAMES[Role.DATE][0]}|time"
    placed = any(is_named(name, f"{positions.ANY_NAME}|x|easting") for name in header)
    return placed and not any(is_named(name, others) for name in header)


def _sites(rows: Listing) -> SitesFile:
    if not rows.placed:
        raise InputError(
            f"found no positions among {quoted(*rows.cells.columns)}; "
            "name them with --column lat=NAME --column lon=NAME"
        )
    rows.skip([place is None for place in rows.positions()], "no position")
    ids = rows.texts("id")
    if "id" not in rows.columns:
        ids = [f"site-{number}" for number in range(1, len(ids) + 1)]
        rows.notes.append(
            "The sites are numbered, as no column of ids was found; --column id=NAME names one."
        )
    for place, name in enumerate(ids):
        if not 1 <= len(name) <= 100:
            raise rows.fault(place, ["id"], "is not an id of 1 to 100 characters")
    traffic_vph = rows.numbers("traffic", 0, 1e9, "vph|veh/h")
    if is_named(rows.columns.get("traffic", ""), _DAILY):
        traffic_vph = [None if daily is None else daily / 24 for daily in traffic_vph]
        rows.notes.append("The traffic is read as vehicles a day, as its column's name says.")
    values = zip(
        rows.numbers("priority", 0, 1e9), traffic_vph, rows.numbers("radius", 1, 2_000, "m"), strict=True
    )
    sites = [
        Site(name, *place, *numbers)
        for name, place, numbers in zip(ids, filter(None, rows.positions()), values, strict=True)
    ]
    rows.skip(list(rows.repeats(ids, sites)), "a repeat of an earlier site")
    return SitesFile(list(dict.fromkeys(sites)), rows.reading())
