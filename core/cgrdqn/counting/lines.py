"""Crossings of lines by tracks, in a picture's pixels."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

Pixel = tuple[float, float]
"""x to the right and y down."""


@dataclass(frozen=True)
class Line:
    """Forward is from left to right, looking from `start` to `end`."""

    id: str
    start: Pixel
    end: Pixel


@dataclass
class _Progress:
    """How one track stands to one line. Sides are -1 (left) and 1 (right)."""

    across: float
    along: float
    side: int
    """The side on which it was last clear of the line, or first seen."""
    was_clear: bool
    met_line: bool = False
    """Whether it last changed sides between the line's ends."""


class LineCounter:
    """Counts crossings as tracks are fed to it, a piece at a time.

    A vehicle has crossed once it is `margin` clear of the line, so one that waits on it counts once.
    """

    def __init__(self, lines: Sequence[Line], margin: float) -> None:
        self.lines, self._margin = lines, margin
        self.forward, self.backward = [0] * len(lines), [0] * len(lines)
        self._tracks: dict[Hashable, dict[int, _Progress]] = {}

    def add(self, track: Hashable, points: Iterable[Pixel]) -> None:
        """Follow a track through its next points."""
        progress = self._tracks.setdefault(track, {})
        for point in points:
            for number, line in enumerate(self.lines):
                across, along = _beside(line, point)
                side, is_clear = 1 if across > 0 else -1, abs(across) >= self._margin
                now = progress.setdefault(number, _Progress(across, along, side, is_clear))
                if (across > 0) != (now.across > 0):
                    met = now.along + (along - now.along) * now.across / (now.across - across)
                    now.met_line = 0 <= met <= 1
                now.across, now.along = across, along
                if is_clear:
                    self._settle(number, now)

    def end(self, track: Hashable) -> None:
        """Forget a track. If it came from clear of a line and ended just beyond it, it has crossed."""
        for number, now in self._tracks.pop(track, {}).items():
            if now.was_clear:
                self._settle(number, now)

    def _settle(self, number: int, now: _Progress) -> None:
        side = 1 if now.across > 0 else -1
        if side != now.side and now.met_line:
            (self.forward if side > 0 else self.backward)[number] += 1
        now.side, now.was_clear = side, True


def _beside(line: Line, point: Pixel) -> tuple[float, float]:
    """Return the pixels to the line's right, and the share of the way along it."""
    start = complex(*line.start)
    span = complex(*line.end) - start
    share = (complex(*point) - start) / span
    return share.imag * abs(span), share.real
