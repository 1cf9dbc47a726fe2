"""The shortest ways between docks and sites that keep clear of zones, by a visibility graph."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import shapely
from pyproj import Proj
from scipy.sparse.csgraph import shortest_path
from shapely.geometry.base import BaseGeometry

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.zones import Zone

CLEARANCE_M = 25
"""The least distance from a zone. It leaves room for the stations round a site."""
_SMOOTHING_M = 3
_LONGEST_EDGE_DEG = 0.02


class Chart:
    """A flat map of a survey, in metres east and north. Places are numbered: the docks, then the sites."""

    def __init__(self, lon_lat: Floats, reach_m: float) -> None:
        self._projection = Proj(proj="aeqd", lon_0=lon_lat[0, 0], lat_0=lon_lat[0, 1], ellps="WGS84")
        self.places = self.to_metres(lon_lat)
        around = shapely.MultiPoint(self.places).envelope.buffer(reach_m + 1_000, quad_segs=4)
        outline = self.to_degrees(shapely.get_coordinates(around))
        # The outline is kept whole across longitude 180, and a copy a turn away meets zones on the far side.
        outline[:, 0] = lon_lat[0, 0] + (outline[:, 0] - lon_lat[0, 0] + 180) % 360 - 180
        self._area = shapely.multipolygons([outline + np.array([turn, 0]) for turn in (-360, 0, 360)])

    def to_metres(self, lon_lat: Floats) -> Floats:
        return np.column_stack(self._projection(*lon_lat.T))

    def to_degrees(self, east_north_m: Floats) -> Floats:
        return np.column_stack(self._projection(east_north_m[:, 0], east_north_m[:, 1], inverse=True))

    def keep_out(self, zone: Zone) -> BaseGeometry:
        """Return the part of a zone that drones could reach, with the clearance round it."""
        near = shapely.make_valid(shapely.Polygon(zone.rings[0], zone.rings[1:])) & self._area
        shape: BaseGeometry = shapely.make_valid(
            shapely.transform(near.segmentize(_LONGEST_EDGE_DEG), self.to_metres)
        )
        return shape.simplify(_SMOOTHING_M).buffer(CLEARANCE_M + _SMOOTHING_M, join_style="mitre")


class Routes:
    def __init__(self, places: Floats, keep_out: Sequence[BaseGeometry]) -> None:
        self.places, self._obstacles = places, shapely.union_all(keep_out)
        shapely.prepare(self._obstacles)
        self.barred: Bools = shapely.intersects_xy(self._obstacles, places[:, 0], places[:, 1])
        """The places that lie in a zone."""
        self._in_sight: dict[int, Floats] = {}

    def between(self, start: int, end: int) -> Floats | None:
        """Return the (k, 2) points of the shortest way between two places, or None if there is none."""
        ends = self.places[[start, end]]
        if self.barred[start] or self.barred[end]:
            return None
        if self._obstacles.is_empty or not self._obstacles.intersects(shapely.linestrings(ends)):
            return ends
        apart_m, previous = self._graph
        total_m = self._sight_m(start)[:, None] + apart_m + self._sight_m(end)
        if not np.isfinite(total_m).any():
            return None
        first, last = np.unravel_index(total_m.argmin(), total_m.shape)
        turns = [int(last)]
        while turns[-1] != first:
            turns.append(int(previous[first, turns[-1]]))
        return np.vstack([ends[0], self._corners[0][turns[::-1]], ends[1]])

    @cached_property
    def _corners(self) -> tuple[Floats, Floats, Floats]:
        """The obstacles' convex corners, and for each the steps to the vertices before and after it."""
        grown = shapely.orient_polygons(self._obstacles.buffer(0.5, join_style="mitre"))
        rings = [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(shapely.get_parts(grown))]
        points = np.vstack(rings)
        back, on = (np.vstack([np.roll(ring, by, axis=0) for ring in rings]) - points for by in (1, -1))
        convex = _cross(on, back) > 0
        return points[convex], back[convex], on[convex]

    @cached_property
    def _graph(self) -> tuple[Floats, Ints]:
        """The lengths of the shortest ways between corners, and each way's last corner but one."""
        points, back, on = self._corners
        step = points[None] - points[:, None]
        # A shortest way only grazes a corner, with both of the corner's edges on one side of it.
        grazes = _cross(step, back[:, None]) * _cross(step, on[:, None]) >= -1e-6
        start, end = np.nonzero(np.triu(grazes & grazes.T, 1))
        length_m = np.full((len(points), len(points)), np.inf)
        length_m[start, end] = self._clear_m(points[start], points[end])
        return shortest_path(length_m, "D", directed=False, return_predecessors=True)  # type: ignore[return-value]

    def _sight_m(self, place: int) -> Floats:
        if place not in self._in_sight:
            corners = self._corners[0]
            self._in_sight[place] = self._clear_m(np.broadcast_to(self.places[place], corners.shape), corners)
        return self._in_sight[place]

    def _clear_m(self, starts: Floats, ends: Floats) -> Floats:
        """Return each straight line's length, or infinity where it meets an obstacle."""
        lines = shapely.linestrings(np.stack([starts, ends], axis=1))
        return np.where(shapely.intersects(self._obstacles, lines), np.inf, shapely.length(lines))


def _cross(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
