"""The roads of a SUMO network near some sites, and which of its edges are a leg's."""

import io
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

import numpy as np
from pyproj import Proj
from pyproj.exceptions import ProjError
from shapely import LineString, MultiPoint, Point

from cgrdqn.counting.legs import layout_of
from cgrdqn.errors import InputError, naming
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.inputs.tables.loading import load
from cgrdqn.model.arrays import Floats
from cgrdqn.model.plane import on_earth
from cgrdqn.model.site import Leg, WatchedSite

_MAX_DEPTH = 20
_MAX_OFFSET_M = 25
"""How far an edge may lie from a leg's centre line: half a wide dual carriageway."""
_MIN_COSINE = 0.7
"""An edge must run within about 45 degrees of its leg."""


class Network:
    """The edges near the sites that cars may use, each with its innermost such lane's shape."""

    def __init__(self, path: Path, sites: Sequence[WatchedSite]) -> None:
        self._named = {edge for site in sites for leg in site.legs for edge in (leg.sumo_in, leg.sumo_out)}
        self._shapes: dict[str, LineString] = {}
        self._next = defaultdict[str, list[str]](list)
        self._sites, self._near, self._reach_m = sites, MultiPoint(), 2 * max(s.radius_m for s in sites)
        self._projection: Proj | None = None
        self._offset_m, self._edge, self._depth = np.zeros(2), "", 0
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.StartDoctypeDeclHandler = _refuse_doctype
        with naming(path):
            try:
                parser.ParseFile(io.BytesIO(load(path)))
            except expat.ExpatError as error:
                raise InputError(f"it is not a whole SUMO network ({error})") from None
            except (LookupError, ValueError, ProjError):
                raise InputError(f"line {parser.CurrentLineNumber} is not as netconvert writes it") from None
            if absent := sorted(edge for edge in self._named if edge and edge not in self._shapes):
                raise InputError(f"it has no edge {quoted(*absent)} for cars, which a leg names")
            if not self._projection and not any(self._named):
                raise InputError("it has no geographic projection, so give each leg sumo_in and sumo_out")

    def edges_of(self, site: WatchedSite, leg: Leg) -> tuple[str | None, str | None]:
        """Return the leg's edges towards the site and away: those that it names, or else those it lies on."""
        if not self._projection:
            return leg.sumo_in, leg.sumo_out
        layout, index = layout_of(site), site.legs.index(leg)
        at, outward = layout.point[index], layout.outward[index]
        # Beyond the site's radius, a side street may take or add vehicles.
        at -= outward * max(0, abs(at) - site.radius_m)
        here, further = (self._placed(*each) for each in on_earth(site, np.array([at, at + outward])))
        point, unit = Point(here), (further - here) / np.hypot(*(further - here))
        return leg.sumo_in or self._nearest(point, -unit), leg.sumo_out or self._nearest(point, unit)

    def path(self, site: WatchedSite, first: str, last: str) -> tuple[str, ...]:
        """Return the fewest edges from `first` to `last` through the site, or () if they do not connect."""
        centre = Point(self._placed(site.lat, site.lon)) if self._projection else None
        waiting, reached = deque[tuple[str, ...]]([(first,)]), {first}
        while waiting:
            if (path := waiting.popleft())[-1] == last:
                return path
            for edge in self._next[path[-1]]:
                is_near = not centre or edge == last or self._shapes[edge].distance(centre) < site.radius_m
                if edge not in reached and is_near:
                    reached.add(edge)
                    waiting.append((*path, edge))
        return ()

    def _nearest(self, point: Point, heading: Floats) -> str | None:
        offsets_m = {}
        for edge, shape in self._shapes.items():
            if (offset_m := shape.distance(point)) <= _MAX_OFFSET_M:
                along_m = shape.project(point)
                behind, ahead = (shape.interpolate(max(0, along_m + step_m)) for step_m in (-2, 2))
                step = np.array([ahead.x - behind.x, ahead.y - behind.y])
                if step @ heading > _MIN_COSINE * np.hypot(*step):
                    offsets_m[edge] = offset_m
        return min(offsets_m, key=offsets_m.__getitem__, default=None)

    def _placed(self, lat: float, lon: float) -> Floats:
        assert self._projection
        return np.add(self._projection(lon, lat), self._offset_m)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth == 1 and name != "net":
            raise InputError(f"expected <net>, as netconvert writes; found {quoted(name)}")
        if self._depth > _MAX_DEPTH:
            raise InputError("it is nested too deeply")
        if name == "location" and attributes["projParameter"] != "!":
            self._projection, self._offset_m = Proj(attributes["projParameter"]), _xy(attributes["netOffset"])
            self._near = MultiPoint([self._placed(site.lat, site.lon) for site in self._sites])
        elif name == "edge":
            self._edge = attributes["id"] if attributes.get("function", "normal") == "normal" else ""
        elif name == "lane" and self._edge and _admits_cars(attributes):
            points = [_xy(point) for point in attributes["shape"].split()]
            shape = LineString([points[0], *points])  # A lane may be too short for two points.
            if (
                not self._projection
                or self._edge in self._named
                or shape.distance(self._near) < self._reach_m
            ):
                self._shapes[self._edge] = shape
        elif name == "connection" and attributes["from"] in self._shapes and attributes["to"] in self._shapes:
            self._next[attributes["from"]].append(attributes["to"])

    def _end(self, _: str) -> None:
        self._depth -= 1


def _xy(text: str) -> Floats:
    x, y, *_ = map(float, text.split(","))
    if not abs(x) + abs(y) < 1e9:
        raise ValueError
    return np.array([x, y])


def _admits_cars(lane: dict[str, str]) -> bool:
    cars = {"passenger", "all"}
    return bool(cars & {*lane.get("allow", "all").split()}) and not cars & {*lane.get("disallow", "").split()}


def _refuse_doctype(*_: object) -> NoReturn:
    raise InputError("it has a DOCTYPE, which SUMO never writes")
