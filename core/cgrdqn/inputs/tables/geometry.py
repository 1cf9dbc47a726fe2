"""Shapes written as WKT or GeoJSON, each reduced to one point. Points are x (east), then y (north)."""

import json
import re
from math import nan
from statistics import fmean
from typing import Any

import numpy as np
import shapely
import shapely.geometry
from shapely.errors import ShapelyError

from cgrdqn.inputs.tables.longitudes import wrapped

Point = tuple[float, float]

# Collections are left out, since GEOS parses them recursively and a deep one overflows its stack.
WKT = r"(?:srid=\d+; ?)?((?:multi)?(?:point|linestring|polygon) ?(?:z|m|zm)? ?\(.*\))"
GEOJSON = r"""\{.*["']coordinates["'] ?:.*\}"""
_MALFORMED = (ShapelyError, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def middle(text: str) -> Point:
    """Return the point halfway along a shape's lines, or else the mean of its corners. NaN if malformed."""
    try:
        with np.errstate(all="ignore"):  # Numbers that overflow are refused later, as out of range.
            shape = _parse(" ".join(text.lower().split()))
            points = shapely.get_coordinates(shape)
            # Only degrees go round the earth: metres on a grid do not.
            across_180 = (np.abs(points) <= (180, 90)).all() and np.ptp(points[:, 0]) > 180
            if shape and across_180:
                points[:, 0] = wrapped(points[:, 0], points[0, 0])
                shape = shapely.set_coordinates(shape, points)
            if shape and shape.length and (lines := _lines(shape)):
                shape = shapely.MultiLineString(lines).interpolate(0.5, normalized=True)
        xs, ys = zip(*set(map(tuple, shapely.get_coordinates(shape).tolist())), strict=True)
        return float(wrapped(fmean(xs))) if across_180 else fmean(xs), fmean(ys)
    except _MALFORMED:
        return nan, nan


def line_vertices(text: str) -> list[list[float]]:
    """Return the points of a shape that is one line, and none for any other."""
    try:
        with np.errstate(all="ignore"):
            shape = _parse(" ".join(text.lower().split())) if "linestring" in text[:40].lower() else None
            line = shapely.line_merge(shape) if shape else None
        return shapely.get_coordinates(line).tolist() if isinstance(line, shapely.LineString) else []
    except _MALFORMED:
        return []


def _parse(text: str) -> shapely.geometry.base.BaseGeometry | None:
    if text.startswith("{"):
        quoted = text if '"' in text else text.replace("'", '"')  # pandas saves a dict with single quotes.
        return shapely.geometry.shape({"type": "point"} | json.loads(quoted, object_hook=_in_the_plane))
    return shapely.from_wkt(found[1], on_invalid="fix") if (found := re.fullmatch(WKT, text)) else None


def _in_the_plane(member: dict[str, Any]) -> dict[str, Any]:
    """Drop heights and measures, which Shapely refuses unless every position has exactly one."""

    def flat(nested: list[Any]) -> list[Any]:
        return list(map(flat, nested)) if nested and isinstance(nested[0], list) else nested[:2]

    return member | {"coordinates": flat(member["coordinates"])} if "coordinates" in member else member


def _lines(shape: shapely.Geometry) -> list[shapely.LineString]:
    return [part for part in shapely.get_parts(shape) if isinstance(part, shapely.LineString)]
