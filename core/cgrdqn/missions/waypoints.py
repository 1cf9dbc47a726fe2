"""A sortie as the points, speeds and hovers that every kind of mission is made of."""

import math
from typing import NamedTuple

from pyproj import Geod

from cgrdqn.model.energy import Airframe
from cgrdqn.protocol.flying.sorties import Sortie

_EARTH = Geod(ellps="WGS84")
_SHORTEST_LEG_M = 1
"""Aircraft refuse waypoints that all but coincide."""


class Waypoint(NamedTuple):
    lon: float
    lat: float
    height_m: float
    """Above the dock."""
    length_m: float
    """Of the leg that ends here, which is either level or vertical."""
    speed_m_s: float
    """On that leg, over the ground."""
    is_vertical: bool
    hover_s: int = 0
    """Only a station has one."""


def waypoints(sortie: Sortie, airframe: Airframe, top_speed_m_s: float = math.inf) -> list[Waypoint]:
    """Return a sortie's waypoints. The first and the last are above its dock.

    Each hover lasts until the visit's planned end, so an early or late arrival is not carried on.
    """
    points, flown_s = list[Waypoint](), 0.0
    here, here_m = sortie.path[0], 0.0

    def add(length_m: float, speed_m_s: float, is_vertical: bool) -> None:
        nonlocal flown_s
        points.append(Waypoint(*here, here_m, length_m, speed_m_s, is_vertical))
        flown_s += length_m / speed_m_s

    def change_height(height_m: float) -> None:
        nonlocal here_m
        rise_m, here_m = height_m - here_m, height_m
        if rise_m:
            add(abs(rise_m), airframe.climb_m_s if rise_m > 0 else airframe.sink_m_s, is_vertical=True)

    for transit, visit in zip(sortie.transits, [*sortie.visits, None], strict=True):
        change_height(transit.height_m)
        passed = 0
        for at, point in enumerate(transit.path):
            if (length_m := _EARTH.inv(*here, *point)[2]) >= _SHORTEST_LEG_M:
                seconds = transit.passing_s[at] - transit.passing_s[passed] if transit.passing_s else 0
                speed_m_s = length_m / seconds if seconds else airframe.cruise_m_s
                here, passed = point, at
                add(length_m, round(min(speed_m_s, top_speed_m_s), 2), is_vertical=False)
        if visit:
            change_height(sortie.height_m)
            hover_s = max(1, round(visit.leave.timestamp() - sortie.launch.timestamp() - flown_s))
            points[-1] = points[-1]._replace(hover_s=hover_s)
            flown_s += hover_s
    return points
