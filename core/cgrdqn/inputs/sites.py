"""Reads a list of sites from GeoJSON, CSV or xlsx."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from cgrdqn.errors import InputError, naming
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.options import Role
from cgrdqn.inputs.site_legs import marked_legs, meeting_lines, split_off_legs
from cgrdqn.inputs.tables import listing, positions
from cgrdqn.inputs.tables.cells import label, quoted
from cgrdqn.inputs.tables.columns import first_named, is_named
from cgrdqn.inputs.tables.delimited import decode
from cgrdqn.inputs.tables.geojson import GEOMETRY, parse_features
from cgrdqn.inputs.tables.listing import Listing, ListReading
from cgrdqn.inputs.tables.loading import load
from cgrdqn.inputs.tables.options import ListOptions
from cgrdqn.inputs.tables.table import Table
from cgrdqn.model.site import Leg, Site

_NAMES: listing.Names = {
    # The same names as in a count file, so that the ids of the two files match.
    "id": (*names.NAMES[Role.SITE], "label|title|code|ref|nom|nombre|naam|bezeichnung"),
    "name": (),  # Found last, since two columns that could hold it are no reason to stop.
    "priority": ("(site )?(priority|weight|importance)|prio|prioritat|priorite|prioridad",),
    "traffic": (
        r"((traffic|flow|volume) )*(vph|(veh|vehicles|kfz) (per )?h(r|our)?)|hourly (traffic|flow|volume)",
        "traffic|flow",
        "aadt|adt|aadf|dtv|tmja|imd|daily (traffic|volume)|vehicles per day",
    ),
    "radius": ("radius( m| metres| meters)?|rayon( m)?",),
}
_NOT_A_POINT = "not a point"
_Fits = Callable[[list[str]], bool]


class ListedSite(Site):
    """A site as a user's file lists it. A field is None where the file gives no value."""

    priority: float | None = None
    traffic_vph: float | None = None
    radius_m: float | None = None
    name: str | None = None
    legs: tuple[Leg, ...] = ()


@dataclass(frozen=True)
class SitesFile:
    sites: list[ListedSite]
    """In the file's order."""
    reading: ListReading


def read_sites(path: Path, options: ListOptions = ListOptions()) -> SitesFile:  # noqa: B008 (it is frozen)
    """Return a file's sites. Raise InputError, naming the file, if it is unreadable or ambiguous."""
    with naming(path):
        table, options = _table(path, options, _NAMES, _could_be_sites)
        others, marked = split_off_legs(table)
        rows = _listing(others, options, _NAMES, ("drone", "dock"))
        sites = _sites(rows)
        legs, used = meeting_lines(others, options, sites) if _NOT_A_POINT in rows.skipped else ({}, set())
        legs |= marked_legs(marked, options, sites)
    if used and (left := [row for row in rows.skipped.pop(_NOT_A_POINT) if row not in used]):
        rows.skipped[_NOT_A_POINT] = left
    sites = [site.model_copy(update={"legs": tuple(legs.get(site.id, ()))}) for site in sites]
    return SitesFile(sites, rows.reading())


def placed_rows(
    path: Path, options: ListOptions, roles: listing.Names, fits: _Fits, unwanted_kinds: tuple[str, ...]
) -> Listing:
    """Return the rows that have a position, from a list of other places in any form that sites come in."""
    rows = _listing(*_table(path, options, roles, fits), roles, unwanted_kinds)
    _skip_unplaced(rows)
    return rows


def _table(path: Path, options: ListOptions, roles: listing.Names, fits: _Fits) -> tuple[Table, ListOptions]:
    """Return the file's table, and the options with what a GeoJSON file says of its positions."""
    data = load(path, listing.MAX_BYTES)
    if path.suffix.lower() not in (".geojson", ".json") and not re.match(rb"(\xef\xbb\xbf)?\s*\{", data):
        return listing.parse_list(data, roles, options, fits), options
    table, crs = parse_features(decode(data, options.encoding))
    columns = {**options.columns}
    if not columns.keys() & set(positions.ROLES) and (table.cells[GEOMETRY] != "").any():
        columns["lonlat"] = GEOMETRY
    return table, replace(options, columns=columns, crs=options.crs or crs)


def _listing(
    table: Table, options: ListOptions, roles: listing.Names, unwanted_kinds: tuple[str, ...]
) -> Listing:
    # A column that only the legs fill, such as their site, is none of the sites'.
    filled = [
        name for name in table.cells if name in options.columns.values() or (table.cells[name] != "").any()
    ]
    if GEOMETRY not in table.cells:
        return Listing(
            replace(table, cells=table.cells[filled or table.cells.columns]),
            roles,
            options,
            unwanted_kinds=unwanted_kinds,
        )
    table = replace(table, cells=table.cells[list(dict.fromkeys([*filled, GEOMETRY]))])
    rows = Listing(table, roles, options, "feature", unwanted_kinds)
    if (shapes := rows.cells[GEOMETRY].str.match('{"type": "(?!Point)')).all():
        rows.notes.append("Each site is the middle of its line or shape.")
    else:  # In a file that has points, other shapes are only boundaries or roads.
        rows.skip(shapes, _NOT_A_POINT)
    return rows


def _could_be_sites(header: list[str]) -> bool:
    others = rf".*\b(drones?|battery|sensors)\b.*|{names.NAMES[Role.DATE][0]}|time"
    placed = any(is_named(name, f"{positions.ANY_NAME}|x|easting") for name in header)
    return placed and not any(is_named(name, others) for name in header)


def _skip_unplaced(rows: Listing) -> None:
    if not rows.has_positions:
        raise InputError(
            f"found no positions among {quoted(*rows.cells.columns)}; "
            "name them with --column lat=NAME --column lon=NAME"
        )
    rows.skip([place is None for place in rows.positions()], "no position")


def _sites(rows: Listing) -> list[ListedSite]:
    _skip_unplaced(rows)
    ids = rows.texts("id")
    if "id" not in rows.columns:
        ids = [f"site-{number}" for number in range(1, len(ids) + 1)]
        rows.notes.append(
            "The sites are numbered, as no column of ids was found; --column id=NAME names one."
        )
    for row, name in enumerate(ids):
        if not re.fullmatch(r"[^\ud800-\udfff]{1,100}", name):  # JSON can escape half a character.
            raise rows.fault(row, ["id"], "is not an id of 1 to 100 characters")
    traffic_vph = rows.numbers("traffic", 0, 1e9, "vph|veh/h")
    if is_named(rows.columns.get("traffic", ""), names.DAILY):
        traffic_vph = [None if daily is None else daily / 24 for daily in traffic_vph]
        rows.notes.append("The traffic is read as vehicles a day, as its column's name says.")
    priorities, radii_m = rows.numbers("priority", 0, 1e9), rows.numbers("radius", 1, 2_000, "m")
    values = zip(ids, filter(None, rows.positions()), priorities, traffic_vph, radii_m, strict=True)
    sites = [
        ListedSite(id=name, lat=lat, lon=lon, priority=priority, traffic_vph=vph, radius_m=radius_m)
        for name, (lat, lon), priority, vph, radius_m in values
    ]
    rows.skip(list(rows.repeats(ids, sites)), "a repeat of an earlier site")
    named = dict(zip(rows.texts("id") if "id" in rows.columns else ids, _names(rows), strict=True))
    return [site.model_copy(update={"name": named[site.id]}) for site in dict.fromkeys(sites)]


def _names(rows: Listing) -> list[str | None]:
    if "name" not in rows.columns and (
        column := first_named(names.SITE_NAMES, rows.reading().unused_columns)
    ):
        rows.columns["name"] = column
    return [label(text) for text in rows.values("name")]
