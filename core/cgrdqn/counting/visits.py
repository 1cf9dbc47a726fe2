"""A vehicle's visits to a junction: the stretches of its route that lead in and out once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cgrdqn.counting.vehicles import Vehicle
from cgrdqn.model.arrays import Floats
from cgrdqn.model.plane import Points

GATE_M = 40
"""A vehicle's legs are read this far beyond the island, or nearer if it is not seen so far."""
_TURNED_BACK_M, _CLEAR_DIP_M = 25, 8
_REVERSAL_MARKS, _REVERSAL_COSINE = 3, -0.7
_ISLAND_STEP_M = 4
_LARGEST_ISLAND_M = 100


@dataclass(frozen=True)
class Visit:
    vehicle: Vehicle
    marks: slice
    """Its part of the vehicle's route."""
    distance_m: Floats
    """From the centre, at each of those points."""

    @property
    def route(self) -> Points:
        return self.vehicle.route[self.marks]

    @property
    def heading(self) -> Points:
        return self.vehicle.heading[self.marks]

    @property
    def route_s(self) -> Floats:
        return self.vehicle.route_s[self.marks]

    @property
    def end_s(self) -> float:
        """A vehicle may stand for long at the last point of its route."""
        is_last = self.marks.stop == len(self.vehicle.route)
        return float(self.vehicle.time_s[-1] if is_last else self.route_s[-1])


def island_m(vehicles: Sequence[Vehicle], centre: complex) -> float:
    """Return the radius of the ground at the centre that passing vehicles avoid, as on a roundabout."""
    nearest_m = []
    for vehicle in vehicles:
        distance_m = np.abs(vehicle.route - centre)
        if (least_m := distance_m.min()) <= min(_LARGEST_ISLAND_M, *distance_m[[0, -1]] - _CLEAR_DIP_M):
            nearest_m.append(least_m)
    # A few tracks in a hundred may cut across it, where they were joined.
    return float(
        sorted(nearest_m)[len(nearest_m) // 30] // _ISLAND_STEP_M * _ISLAND_STEP_M if nearest_m else 0
    )


def visits(vehicle: Vehicle, centre: complex, island_m: float, within_m: float) -> list[Visit]:
    """Return the visits that come within a distance of the centre, each cut off at the gate."""
    distance_m = np.abs(vehicle.route - centre)
    if distance_m.min() > within_m:
        return []
    found = []
    for begin, end in pairwise([0, *_turnings_back(vehicle, distance_m, island_m), len(distance_m) - 1]):
        if (least_m := distance_m[begin : end + 1].min()) <= within_m:
            gate_m = max(island_m + GATE_M, least_m + GATE_M / 2)
            inside = begin + np.flatnonzero(distance_m[begin : end + 1] <= gate_m)
            marks = slice(inside[0], inside[-1] + 1)
            found.append(Visit(vehicle, marks, distance_m[marks]))
    return found


def _turnings_back(vehicle: Vehicle, distance_m: Floats, island_m: float) -> list[int]:
    """Return the points at which a route that led away comes back: far out, or by reversing."""
    nearest_before_m, nearest_after_m = (np.minimum.accumulate(distance_m[::way])[::way] for way in (1, -1))
    if (distance_m - np.maximum(nearest_before_m, nearest_after_m)).max() < _CLEAR_DIP_M / 2:
        return []
    from scipy.signal import find_peaks  # It is slow to import, and few routes come back.

    peaks, shape = find_peaks(distance_m, prominence=_CLEAR_DIP_M / 2)
    if not len(peaks):
        return []
    before, after = (
        vehicle.heading[np.clip(peaks + way * _REVERSAL_MARKS, 0, len(distance_m) - 1)] for way in (-1, 1)
    )
    is_far = (distance_m[peaks] >= island_m + _TURNED_BACK_M) & (shape["prominences"] >= _CLEAR_DIP_M)
    turnings: list[int] = peaks[is_far | ((before * after.conj()).real < _REVERSAL_COSINE)].tolist()
    return turnings
