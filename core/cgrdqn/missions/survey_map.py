"""Where everything goes on the page's map. Positions are in the drawing's units, from its top left."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from cgrdqn.missions.briefing import Briefing, counted, share
from cgrdqn.missions.reasons import distance
from cgrdqn.model.arrays import Floats

WIDTH, _LEAST_HEIGHT, _MOST_HEIGHT, _PADDING = 880, 260, 600, 50
_LEAST_SPAN_M = 300
_LETTER_WIDTH, _LINE_HEIGHT, _MARK, _LONGEST_LABEL = 6.2, 12, 7, 24


class Mark(NamedTuple):
    kind: str
    """`dock`, or how much of a site's time is watched: `all`, `part` or `none`."""
    x: float
    y: float
    name: str
    detail: str


class Label(NamedTuple):
    kind: str
    x: float
    y: float
    text: str


class SurveyMap:
    def __init__(self, briefing: Briefing) -> None:
        problem, ground = briefing.problem, briefing.ground
        ways = {tuple(transit.path) for sortie in briefing.plan.sorties for transit in sortie.transits}
        paths = [ground.chart.to_metres(np.array(way)) for way in sorted(ways)]
        points = np.vstack([ground.chart.places, *paths])
        self._centre = (points.min(axis=0) + points.max(axis=0)) / 2
        wide_m, tall_m = np.maximum(np.ptp(points, axis=0), _LEAST_SPAN_M).tolist()
        self._scale = min((WIDTH - 4 * _PADDING) / wide_m, (_MOST_HEIGHT - 2 * _PADDING) / tall_m)
        self.width, self.height = WIDTH, max(_LEAST_HEIGHT, round(tall_m * self._scale) + 2 * _PADDING)
        self.paths = "".join(dict.fromkeys(_line(self._placed(path)) for path in paths))

        self.marks = [
            Mark("dock", x, y, dock.id, counted(dock.drones, "drone"))
            for dock, (x, y) in zip(problem.docks, self._placed(ground.docks).tolist(), strict=True)
        ]
        for (site, title), (x, y) in zip(
            briefing.titles.items(), self._placed(ground.sites).tolist(), strict=True
        ):
            watched = briefing.watched_share(site)
            kind = {0.0: "none", 1.0: "all"}.get(watched, "part")
            self.marks.append(Mark(kind, x, y, title, f"{share(watched)} watched"))

        frame = shapely.box(0, 0, self.width, self.height)
        shapes = (
            (zone, shapely.transform(shape, self._placed).buffer(0) & frame) for zone, shape in ground.zones
        )
        shown = [(zone, shape) for zone, shape in shapes if shape.area]
        self.zones = [(z.name, bool(z.since or z.until or z.daily), _outline(shape)) for z, shape in shown]
        """Each one's name, whether it is in force only at times, and its outline."""
        middles = {zone.name: shape.representative_point() for zone, shape in shown}
        self.labels = list(self._labels(Mark("zone", at.x, at.y, name, "") for name, at in middles.items()))

        most_m = self.width / 5 / self._scale
        power_m = 10 ** math.floor(math.log10(most_m))
        bar_m = max(step * power_m for step in (1, 2, 5) if step * power_m <= most_m)
        self.bar = round(bar_m * self._scale, 1), distance(bar_m).replace(".00", "")

    def _placed(self, metres: Floats) -> Floats:
        offsets = (metres - self._centre) * (self._scale, -self._scale)
        placed: Floats = np.round(offsets + np.array([self.width, self.height]) / 2, 1)
        return placed

    def _labels(self, zones: Iterable[Mark]) -> Iterator[Label]:
        """Yield a label beside each mark that has room for one, where it covers no other."""
        taken = np.array([(m.x - _MARK, m.y - _MARK, m.x + _MARK, m.y + _MARK) for m in self.marks])
        for kind, x, y, name, _ in (*self.marks, *zones):
            text = shortened(name, _LONGEST_LABEL)
            wide, gap = _LETTER_WIDTH * len(text), _MARK + 2
            middle, level = x - wide / 2, y - _LINE_HEIGHT / 2
            corners = [
                (x + gap, level),
                (x - gap - wide, level),
                (middle, y - gap - _LINE_HEIGHT),
                (middle, y + gap),
            ]
            further = [(middle, y - gap - 2 * _LINE_HEIGHT), (middle, y + gap + _LINE_HEIGHT)]
            for left, top in [(middle, level), *corners, *(further if kind == "zone" else [])]:
                right, bottom = left + wide, top + _LINE_HEIGHT
                covers = (taken[:, :2] < (right, bottom)) & (taken[:, 2:] > (left, top))
                if left >= 0 and right <= self.width and not covers.all(axis=1).any():
                    taken = np.vstack([taken, (left, top, right, bottom)])
                    yield Label(kind, round(left + wide / 2, 1), round(bottom - 2, 1), text)
                    break


def shortened(name: str, letters: int) -> str:
    """Return a name without its middle if it is too long, as names often differ only at their ends."""
    return name if len(name) <= letters else f"{name[: letters - 8]}…{name[-7:]}"


def _line(points: Floats) -> str:
    return "M" + " ".join(f"{x:.0f},{y:.0f}" for x, y in points.tolist())


def _outline(shape: BaseGeometry) -> str:
    rings = shapely.get_rings(shapely.get_parts(shape.simplify(0.3)))
    return "".join(_line(shapely.get_coordinates(ring)) + "Z" for ring in rings)
