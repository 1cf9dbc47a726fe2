"""The legs in a list of sites: lines or points that name their site, and lines that end at one."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import shapely

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import label, quoted
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.geojson import GEOMETRY
from cgrdqn.inputs.tables.geometry import line_vertices
from cgrdqn.inputs.tables.listing import Listing
from cgrdqn.inputs.tables.options import ListOptions
from cgrdqn.inputs.tables.positions import ROLES
from cgrdqn.inputs.tables.table import Table
from cgrdqn.model.arrays import Floats
from cgrdqn.model.geodesy import Places
from cgrdqn.model.plane import bearing_deg, on_earth, on_plane
from cgrdqn.model.site import FURTHEST_LEG_M, MAX_LEGS, SHORTEST_LEG_M, Leg, Site

_NAMES = {
    "of": ("site ?id", "site", "(junction|intersection)( ?id)?"),
    "name": ("name", "leg( name)?", "(road|street)( name)?"),
    "sumo_in": ("sumo in",),
    "sumo_out": ("sumo out",),
}
_KIND, _LEG = "kind|type|role", "leg|arm|approach"
_MEETS_M = 15
_READ_TO_M, _TANGENT_M = 60, 20
_LEAST_APART_DEG = 10


def split_off_legs(table: Table) -> tuple[Table, Table]:
    """Return the rows that may be sites, and those that are marked as legs."""
    cells = table.cells
    is_leg = pd.Series(False, cells.index)
    for name in cells.columns:
        if is_named(name, _KIND):
            marked = cells[name].astype(str).str.strip().str.fullmatch(_LEG, case=False)
            is_leg |= marked & (not marked.all())
    if GEOMETRY in cells and (is_point := cells[GEOMETRY].str.startswith('{"type": "Point')).any():
        ids = set(cells[is_point].to_numpy().ravel()) - {""}
        for name in cells.columns:
            if is_named(name, "|".join(_NAMES["of"])):
                is_leg |= cells[GEOMETRY].str.contains("LineString") & cells[name].isin(ids)
    return replace(table, cells=cells[~is_leg]), replace(table, cells=cells[is_leg])


def marked_legs(table: Table, options: ListOptions, sites: Sequence[Site]) -> dict[str, list[Leg]]:
    """Return the legs by site. One that names no site is the nearest site's."""
    by_id, legs, unit = {site.id: site for site in sites}, defaultdict[str, list[Leg]](list), _unit(table)
    places = Places(np.array([(site.lat, site.lon) for site in sites]))
    for row, texts, positions in _shapes(table, options):
        site = (
            by_id.get(texts["of"])
            if texts["of"]
            else sites[places.distances_m(positions).min(axis=0).argmin()]
        )
        if not site:
            raise InputError(f"{unit} {row}: it is a leg of {quoted(texts['of'])}, but no site has that id")
        if not (found := _legs(site, positions, texts)):
            raise InputError(
                f"{unit} {row}: a leg must reach {SHORTEST_LEG_M} to {FURTHEST_LEG_M:,} m from its site, "
                f"{quoted(site.id)}"
            )
        legs[site.id] += found
        if problem := legs_problem(site, legs[site.id]):
            raise InputError(f"{unit} {row}: {quoted(site.id)} {problem}")
    return legs


def meeting_lines(
    table: Table, options: ListOptions, sites: Sequence[Site]
) -> tuple[dict[str, list[Leg]], set[int]]:
    """Return legs from the unmarked lines that meet at a site, where they make a junction, and their rows."""
    if GEOMETRY not in table.cells:
        return {}, set()
    lines = replace(table, cells=table.cells[table.cells[GEOMETRY].map(line_vertices).map(len) > 1])
    places = Places(np.array([(site.lat, site.lon) for site in sites]))
    legs, rows = defaultdict[Site, list[Leg]](list), defaultdict[Site, set[int]](set)
    try:
        shapes = _shapes(lines, options)
    except InputError:  # Nothing says that they are legs, so a fault in one is no fault of the list.
        return {}, set()
    for row, texts, positions in shapes:
        for near in {
            n for each in Places(positions).tree.query_ball_tree(places.tree, _MEETS_M) for n in each
        }:
            legs[sites[near]] += _legs(sites[near], positions, texts)
            rows[sites[near]].add(row)
    junctions = [site for site, found in legs.items() if len(found) > 1 and not legs_problem(site, found)]
    return {site.id: legs[site] for site in junctions}, {row for site in junctions for row in rows[site]}


def _unit(table: Table) -> str:
    return "feature" if GEOMETRY in table.cells else "row"


def _shapes(table: Table, options: ListOptions) -> list[tuple[int, dict[str, str], Floats]]:
    """Return each row's number, its texts by role, and its (n, 2) positions."""
    if (cells := table.cells).empty:
        return []
    columns = {role: name for role, name in options.columns.items() if role in ROLES}
    if GEOMETRY in cells:
        points = [
            [json.dumps({"type": "Point", "coordinates": vertex}) for vertex in line_vertices(shape)]
            or [shape]
            for shape in cells[GEOMETRY]
        ]
        cells, columns = (
            cells.assign(**{GEOMETRY: pd.Series(points, cells.index)}).explode(GEOMETRY),
            {"lonlat": GEOMETRY},
        )
    numbers, unit = cells.index.tolist(), _unit(table)
    rows = Listing(replace(table, cells=cells), _NAMES, replace(options, columns=columns), unit)
    texts = {role: rows.values(role) for role in _NAMES}
    shapes = dict[int, tuple[dict[str, str], list[tuple[float, float]]]]()
    for place, position in enumerate(rows.positions() if rows.has_positions else [None]):
        if position is None:
            raise InputError(f"{unit} {numbers[place]}: it is a leg, but has no position")
        own = {role: each[place] for role, each in texts.items()}
        shapes.setdefault(numbers[place], (own, []))[1].append(position)
    return [(row, own, np.array(positions)) for row, (own, positions) in shapes.items()]


def _legs(site: Site, positions: Floats, texts: dict[str, str]) -> list[Leg]:
    """Return the leg through a point or along a line. A line that runs through the site gives two."""
    labels = {role: label(texts[role]) for role in ("name", "sumo_in", "sumo_out")}
    points = on_plane(site, positions)
    if np.abs(points).min() > FURTHEST_LEG_M or np.abs(points).max() < SHORTEST_LEG_M:
        return []
    if len(points) == 1:
        return [Leg(lat=positions[0, 0], lon=positions[0, 1], **labels)]
    line, legs = shapely.LineString(np.column_stack([points.real, points.imag])), []
    nearest_m = line.project(shapely.Point(0, 0))
    ways = sorted([(nearest_m, -1), (line.length - nearest_m, 1)], reverse=True)
    for length_m, way in ways if ways[1][0] > 2 * _MEETS_M else ways[:1]:
        out_m = min(length_m, _READ_TO_M)
        marks_m = nearest_m + way * np.array([max(0, out_m - _TANGENT_M), out_m])
        inner, outer = shapely.get_coordinates(shapely.line_interpolate_point(line, marks_m.clip(0))) @ [
            1,
            1j,
        ]
        lat, lon = on_earth(site, np.array([outer]))[0].round(7).tolist()
        legs.append(Leg(lat=lat, lon=lon, bearing_deg=round(bearing_deg(outer - inner), 1), **labels))
    return legs


def legs_problem(site: Site, legs: Sequence[Leg]) -> str | None:
    """Return what is wrong with a site's legs as a whole, in words that follow its name."""
    if len(legs) > MAX_LEGS:
        return f"has more than {MAX_LEGS} legs"
    points = on_plane(site, np.array([(leg.lat, leg.lon) for leg in legs]))
    bearings = [
        bearing_deg(at) if leg.bearing_deg is None else leg.bearing_deg
        for leg, at in zip(legs, points, strict=True)
    ]
    if any(
        abs((one - other + 180) % 360 - 180) < _LEAST_APART_DEG for one, other in combinations(bearings, 2)
    ):
        return "has two legs that lead the same way; draw one for both carriageways of a road"
    return None
