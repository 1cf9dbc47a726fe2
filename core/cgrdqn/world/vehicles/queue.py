"""One lane's queue at a fixed-time signal, by Newell's simplified car-following model (2002).

A vehicle drives at the free speed, unless it must repeat its leader's path one reaction time later and one
jam spacing further back. So a stop at the line travels down the queue, and a path is a few stops.
"""

from dataclasses import dataclass
from typing import NamedTuple

REACTION_S = 1.4
_LONGEST_WAIT_S = 300
"""A vehicle that would wait longer than this to enter a full road goes another way."""


class Signal(NamedTuple):
    cycle_s: float
    start_s: float
    green_s: float

    def next_green_s(self, time_s: float) -> float:
        into_s = (time_s - self.start_s) % self.cycle_s
        return time_s if into_s < self.green_s else time_s - into_s + self.cycle_s


class Trip(NamedTuple):
    """Its distance past the stop line at t is the least of v (t - due_s), and each x + v max(0, t - T)."""

    due_s: float
    """When it would cross the line if it met no stop on the road."""
    stops: list[tuple[float, float]]
    """Each x, which is negative before the line, and the time T at which it moves off."""
    crosses_s: float


@dataclass
class Queue:
    signal: Signal
    speed_m_s: float
    length_m: float
    """Of the road before the stop line. A longer queue waits out of sight."""
    _leader: Trip | None = None

    def join(self, due_s: float, spacing_m: float) -> Trip | None:
        """Return the trip of the next vehicle to arrive, or None if it goes another way."""
        speed_m_s, wanted_s, stops = self.speed_m_s, due_s, []
        crosses_s = due_s
        if leader := self._leader:
            headway_s = REACTION_S + spacing_m / speed_m_s
            due_s, crosses_s = max(due_s, leader.due_s + headway_s), max(due_s, leader.crosses_s + headway_s)
            for leader_m, leader_s in leader.stops:
                at_m, until_s = leader_m - spacing_m, leader_s + REACTION_S
                if at_m < -self.length_m:
                    due_s = max(due_s, until_s - at_m / speed_m_s)
                elif until_s - at_m / speed_m_s > due_s:
                    stops.append((at_m, until_s))
        if due_s - wanted_s > _LONGEST_WAIT_S:
            return None
        if (green_s := self.signal.next_green_s(crosses_s)) > crosses_s:
            stops.append((0, green_s))
        self._leader = Trip(due_s, stops, green_s)
        return self._leader
