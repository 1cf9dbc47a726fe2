"""The transits that have been cleared, and the times that they leave free for another."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cgrdqn.model.survey import Span
from cgrdqn.sorties.drafts import DOCK_SPACING_S
from cgrdqn.sorties.separation.tracks import APART_M, Move, clash
from cgrdqn.sorties.timing.timetable import Moment

_FIRST_ROOM = 256


class Booking(NamedTuple):
    move: Move
    set_off_s: float
    moment: Moment | None
    """None for a sortie that is settled."""
    slack_s: float
    """How much earlier or later it may really be."""


class Clash(NamedTuple):
    """An open range of times at which a transit may not set off, because of another."""

    since_s: float
    until_s: float
    other: Booking


class Airspace:
    def __init__(self) -> None:
        self._bookings: list[Booking] = []
        self._boxes = np.empty((8, _FIRST_ROOM))
        """For each booking, its least east, north, height and time, then minus its greatest."""
        self.past_s = -np.inf
        """Nothing more will be asked about times before this."""

    def book(
        self, moves: Iterable[Move], set_off_s: float, moment: Moment | None = None, slack_s: float = 0
    ) -> None:
        for move in moves:
            if len(self._bookings) == self._boxes.shape[1]:
                self._make_room()
            least, most = _box(move, (set_off_s - slack_s, set_off_s + slack_s))
            self._boxes[:, len(self._bookings)] = *least, *(-each for each in most)
            self._bookings.append(Booking(move, set_off_s, moment, slack_s))

    def clashes(self, moves: Iterable[Move], set_off: Span) -> Iterator[Clash]:
        """Yield the clashes that bear on a transit which is to set off in a span."""
        reach = APART_M + 1, APART_M + 1, APART_M - 0.01, DOCK_SPACING_S
        for move in moves:
            least, most = _box(move, set_off)
            bounds = np.add((*most, *(-each for each in least)), reach * 2)
            near = (self._boxes[:, : len(self._bookings)] < bounds[:, None]).all(axis=0)
            for at in np.flatnonzero(near).tolist():
                other = self._bookings[at]
                if lag := clash(move, other.move):
                    at_s, slack_s = other.set_off_s, other.slack_s
                    yield Clash(at_s + lag[0] - slack_s, at_s + lag[1] + slack_s, other)

    def _make_room(self) -> None:
        current = np.flatnonzero(-self._boxes[-1] >= self.past_s)
        self._bookings = [self._bookings[at] for at in current]
        self._boxes = np.hstack([self._boxes[:, current], np.empty((8, _FIRST_ROOM + len(current) // 2))])


def _box(move: Move, set_off: Span) -> tuple[tuple[float, ...], tuple[float, ...]]:
    west, east = sorted((move.start.real, move.end.real))
    south, north = sorted((move.start.imag, move.end.imag))
    return (west, south, move.low_m, set_off[0] + move.since_s), (
        east,
        north,
        move.high_m,
        set_off[1] + move.until_s,
    )
