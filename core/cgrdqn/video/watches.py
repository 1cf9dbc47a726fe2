"""Puts a video's tracks on the ground, and cuts them into watches for counting."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
import shapely

from cgrdqn.model.arrays import Floats
from cgrdqn.model.vehicles import VehicleClass
from cgrdqn.protocol.counting.tracks import Track, Watch
from cgrdqn.video.follower import Step
from cgrdqn.video.ground import Ground
from cgrdqn.video.homography import mapped
from cgrdqn.video.tracker import CONFIRM_S, Point

WATCH_S = 2
MAX_GAP_S = 1.5
"""Frames further apart than this do not watch the time between them."""
_GRID = np.stack(np.meshgrid(np.linspace(0, 1, 9), np.linspace(0, 1, 33)), axis=-1).reshape(-1, 2)


@dataclass
class _Span:
    start_s: float
    end_s: float
    footprint: Floats
    points: dict[int, list[tuple[float, float, float]]] = field(default_factory=lambda: defaultdict(list))
    classes: dict[int, VehicleClass] = field(default_factory=dict)


class WatchCutter:
    """It holds a watch back until the tracks that began in it are confirmed or dropped."""

    def __init__(self, ground: Ground) -> None:
        self._ground = ground
        self._spans: deque[_Span] = deque()
        self._scene = 0

    @property
    def is_watching(self) -> bool:
        """Whether the last frame was put on the ground."""
        return bool(self._spans)

    def add(self, step: Step) -> list[tuple[float, Watch]]:
        """Return the watches that are now complete, each with its start in the video."""
        frame, placement, spans = step.frame, step.placement, self._spans
        if not placement:
            return self.flush()
        is_break = spans and (placement.scene != self._scene or frame.time_s - spans[-1].end_s > MAX_GAP_S)
        done, self._scene = self.flush() if is_break else [], placement.scene
        if not self._ground.follow(frame.time_s, frame.size_px, placement):
            return done + self.flush()
        if not spans or spans[-1].end_s - spans[-1].start_s >= WATCH_S:
            start_s = spans[-1].end_s if spans else frame.time_s
            spans.append(_Span(start_s, frame.time_s, self._footprint(frame.size_px, placement.to_first)))
        spans[-1].end_s = frame.time_s
        self._place(step.points)
        while spans[0].end_s < frame.time_s - CONFIRM_S:
            done += _watch(spans.popleft())
        return done

    def flush(self) -> list[tuple[float, Watch]]:
        """Return the watches that are held back, as at the video's end or when the camera is switched off."""
        done = [watch for span in self._spans for watch in _watch(span)]
        self._spans.clear()
        return done

    def _place(self, points: list[Point]) -> None:
        points_px = np.array([(point.x_px, point.y_px) for point in points]).reshape(-1, 2)
        reached = self._ground.reaches(points_px)
        positions = self._ground.positions(points_px[reached]).round(7).tolist()
        for point, (lat, lon) in zip(compress(points, reached), positions, strict=True):
            if span := next(
                (each for each in self._spans if each.start_s <= point.time_s <= each.end_s), None
            ):
                span.points[point.track].append((round(point.time_s - span.start_s, 3), lat, lon))
                span.classes[point.track] = point.vehicle_class

    def _footprint(self, size_px: tuple[int, int], to_first: Floats) -> Floats:
        """Return (k, 2) the corners of the ground that a frame shows well enough, or none."""
        grid_px = mapped(to_first, _GRID * size_px)
        hull = shapely.MultiPoint(grid_px[self._ground.reaches(grid_px)]).convex_hull.simplify(2)
        return self._ground.positions(shapely.get_coordinates(hull)[:-1]).round(7)


def _watch(span: _Span) -> list[tuple[float, Watch]]:
    """Return the span as a watch, unless it lasted no time or showed no ground."""
    duration_s = round(span.end_s - span.start_s, 3)
    if not duration_s or len(span.footprint) < 3:
        return []
    tracks = (Track(id=id, vehicle_class=span.classes[id], points=tuple(p)) for id, p in span.points.items())
    return [
        (span.start_s, Watch(duration_s=duration_s, footprint=span.footprint.tolist(), tracks=tuple(tracks)))
    ]
