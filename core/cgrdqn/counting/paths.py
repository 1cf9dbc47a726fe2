"""Vehicles' positions at common moments, so that any two can be compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.plane import Points

STEP_S = 0.5


@dataclass(frozen=True)
class Paths:
    """V paths in N positions, one for each tick of STEP_S since 1970 from a path's first to its last."""

    bounds: Ints
    """(V + 1,) path v is rows bounds[v] to bounds[v + 1]."""
    tick: Ints
    at: Points

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def path(self) -> Ints:
        """(N,) each row's path."""
        return np.repeat(np.arange(len(self)), np.diff(self.bounds))

    @cached_property
    def time_s(self) -> Floats:
        return np.asarray(self.tick * STEP_S, float)

    @property
    def first_tick(self) -> Ints:
        return self.tick[self.bounds[:-1]]

    @property
    def last_tick(self) -> Ints:
        return self.tick[self.bounds[1:] - 1]

    def rows_ahead(self, ticks: int) -> Ints:
        """Return (N,) the row that many ticks later, or the nearest that the path has."""
        rows = np.arange(len(self.at)) + ticks
        return np.clip(rows, self.bounds[self.path], self.bounds[self.path + 1] - 1)

    def merged(self, group: Ints) -> "Paths":
        """Return a path for each group of paths: their mean, and a straight line where there is none."""
        return resampled(group[self.path], self.time_s, self.at)

    def smoothed(self) -> "Paths":
        """Return the paths averaged over three ticks, except at their ends."""
        before, after = self.rows_ahead(-1), self.rows_ahead(1)
        mean = (self.at[before] + self.at + self.at[after]) / 3
        return Paths(self.bounds, self.tick, np.where(after - before == 2, mean, self.at))


def resampled(path: Ints, time_s: Floats, at: Points) -> Paths:
    """Return the paths through some positions. `path` numbers them from 0, leaving none out."""
    nearest = np.rint(time_s / STEP_S).astype(np.int64)
    start = nearest.min()
    span = nearest.max() - start + 1
    keys, knot, size = np.unique(path * span + nearest - start, return_inverse=True, return_counts=True)
    knot_tick = np.bincount(knot, time_s / STEP_S - start) / size
    knot_at = (np.bincount(knot, at.real) + 1j * np.bincount(knot, at.imag)) / size
    knots = np.searchsorted(keys, np.arange(path.max() + 2) * span)
    first, last = keys[knots[:-1]], keys[knots[1:] - 1]

    ticks = last - first + 1
    bounds = np.append(0, np.cumsum(ticks))
    key = np.arange(bounds[-1]) + np.repeat(first - bounds[:-1], ticks)
    owner, tick = np.divmod(key, span)
    after = np.searchsorted(keys // span * span + knot_tick, key)
    after = np.minimum(np.maximum(after, knots[owner] + 1), knots[owner + 1] - 1)
    before = np.maximum(after - 1, knots[owner])
    share = (tick - knot_tick[before]) / np.maximum(knot_tick[after] - knot_tick[before], 1e-9)
    # An end lies up to half a tick beyond its knot. Further out, two close knots would magnify their noise.
    moved = np.clip(share, -1, 2) * (knot_at[after] - knot_at[before])
    return Paths(bounds, tick + start, knot_at[before] + moved)
