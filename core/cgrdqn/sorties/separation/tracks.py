"""A transit as straight moves, and the timings at which two moves would come too close."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from cgrdqn.model.survey import Span
from cgrdqn.sorties.drafts import DOCK_SPACING_S

APART_M = 10
"""Two drones are never closer than this both sideways and in height."""
TOLERANCE_S = 3
"""They stay apart even if one is this much out of step with the other."""
_CLEAR_M = APART_M + 0.1  # Positions are rounded to a centimetre when they are written.

Spot = complex
"""Metres east, and metres north as the imaginary part."""


class Move(NamedTuple):
    """A level leg, or a climb or descent, which is taken to fill its column throughout."""

    start: Spot
    end: Spot
    low_m: float
    high_m: float
    since_s: float
    """After the transit sets off."""
    until_s: float
    kind: Literal["launch", "landing", "aloft"] = "aloft"
    dock: str | None = None
    """The drone's dock, if the move begins or ends there."""


class Track(NamedTuple):
    """A transit, from the moment when it sets off."""

    points: Sequence[Spot]
    passing_s: Sequence[float]
    height_m: float
    seconds: float

    def moves(self, station_m: float, launch_at: str | None, land_at: str | None) -> Iterator[Move]:
        """Yield its moves. Each end is at the named dock, or else at the height of the stations."""
        points, passing_s, height_m = self.points, self.passing_s, self.height_m
        shift = sorted((station_m, height_m))
        if launch_at:
            yield Move(points[0], points[0], 0, height_m, 0, passing_s[0], "launch", launch_at)
        else:
            yield Move(points[0], points[0], shift[0], shift[1], 0, passing_s[0])
        for at, (start, end) in enumerate(pairwise(points)):
            dock = (launch_at if at == 0 else None) or (land_at if at == len(points) - 2 else None)
            yield Move(start, end, height_m, height_m, passing_s[at], passing_s[at + 1], "aloft", dock)
        if land_at:
            yield Move(points[-1], points[-1], 0, height_m, passing_s[-1], self.seconds, "landing", land_at)
        else:
            yield Move(points[-1], points[-1], shift[0], shift[1], passing_s[-1], self.seconds)


def clash(a: Move, b: Move) -> Span | None:
    """Return the open range of times after `b` sets off at which `a` may not, for moves at like heights."""
    if a.dock and a.dock == b.dock and not a.kind == b.kind == "aloft":
        # Docks side by side stand clear of each other, so their drones need only take turns.
        level_s = b.until_s - a.until_s if a.kind == "landing" else 0
        return (level_s - DOCK_SPACING_S, level_s + DOCK_SPACING_S) if a.kind == b.kind else None
    a_s, b_s = a.until_s - a.since_s, b.until_s - b.since_s
    lags_s = [
        b.since_s + along_b * b_s - a.since_s - along_a * a_s
        for along_a, along_b in _extremes(a.start - b.start, a.end - a.start, b.end - b.start, a_s, b_s)
    ]
    return (min(lags_s) - TOLERANCE_S, max(lags_s) + TOLERANCE_S) if lags_s else None


def _extremes(offset: Spot, a: Spot, b: Spot, a_s: float, b_s: float) -> Iterator[tuple[float, float]]:
    """Yield the shares of two steps at which drones are too close, with the least and most lag among them.

    Those shares are an ellipse cut by the unit square, and the lag is linear in them. So it is extreme at
    the end of a cut, or where the ellipse has a tangent of constant lag.
    """
    for end in (0, 1):
        yield from ((end, along) for along in _within_reach(offset + end * a, -b))
        yield from ((along, end) for along in _within_reach(offset - end * b, a))
    if abs(area := _cross(a, b)) > 1e-6 and (normal := 1j * (a * b_s - b * a_s)):
        for sign in (1, -1):
            to_edge = sign * _CLEAR_M * normal / abs(normal) - offset
            along_a, along_b = _cross(to_edge, b) / area, _cross(to_edge, a) / area
            if 0 <= along_a <= 1 and 0 <= along_b <= 1:
                yield along_a, along_b


def _within_reach(start: Spot, step: Spot) -> tuple[float, ...]:
    """Return the first and last share of a step at which it is too close to the origin, if it ever is."""
    if not (length_m := abs(step)):
        return (0, 1) if abs(start) < _CLEAR_M else ()
    turned = start * step.conjugate() / length_m
    if abs(turned.imag) >= _CLEAR_M:
        return ()
    half_m = math.sqrt(_CLEAR_M**2 - turned.imag**2)
    first, last = max(0, (-turned.real - half_m) / length_m), min(1, (half_m - turned.real) / length_m)
    return (first, last) if first <= last else ()


def _cross(a: Spot, b: Spot) -> float:
    return a.real * b.imag - a.imag * b.real
