"""Shapes written as WKT or GeoJSON, each reduced to one point. Points are x (east), then y (north)."""

import re
from itertools import pairwise
from math import dist, nan
from statistics import fmean

Point = tuple[float, float]

WKT = r"(?:srid=\d+; ?)?(?:multi)?(?:point|linestring|polygon) ?(?:z|m|zm)? ?\(.*\)"
GEOJSON = r"""\{.*["']coordinates["'] ?:.*\}"""

_NUMBER = r"[-+]?\d{1,20}(?:\.\d+)?(?:e[-+]?\d\d?)?"
_WKT_VERTEX = re.compile(rf"[(,] ?({_NUMBER}) ({_NUMBER})(?=[ ,)])")
_JSON_VERTEX = re.compile(rf"\[ ?({_NUMBER}) ?, ?({_NUMBER})(?= ?[],])")


def middle(text: str) -> Point:
    """Halfway along a line, or the mean of any other shape's corners. NaN if it is no shape."""
    text = " ".join(text.lower().split())
    if text.startswith("{"):
        found = _JSON_VERTEX.findall(text.partition("coordinates")[2].partition('"bbox')[0])
    else:
        found = _WKT_VERTEX.findall(text) if re.fullmatch(WKT, text) else []
    if not (points := [(float(x), float(y)) for x, y in found]):
        return nan, nan
    if "linestring" in text:
        left = sum(dist(*step) for step in pairwise(points)) / 2
        for start, end in pairwise(points):
            if (length := dist(start, end)) >= left > 0:
                share = left / length
                return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])
            left -= length
    xs, ys = zip(*dict.fromkeys(points), strict=True)
    return fmean(xs), fmean(ys)
