"""The longest queue on each approach."""

from collections.abc import Sequence

import numpy as np

from cgrdqn.counting.legs import Layout
from cgrdqn.counting.passages import HALF_WIDTH_M
from cgrdqn.counting.paths import STEP_S
from cgrdqn.counting.vehicles import Vehicle
from cgrdqn.counting.visits import GATE_M
from cgrdqn.model.arrays import Floats
from cgrdqn.model.plane import Points

_QUEUING_M_S = 5 / 3.6
_SPEED_TICKS = 6
_LONGEST_SPACING_M = 25
_VEHICLE_M = 5
_INBOUND_COSINE = 0.8


def longest_queues(
    vehicles: Sequence[Vehicle], layout: Layout, island_m: float, since_s: float, until_s: float
) -> dict[int, tuple[int, float]]:
    """Return, for each leg that had a queue, the most vehicles in it and its greatest length in metres."""
    if not vehicles:
        return {}
    stands = [_standing(vehicle, since_s, until_s) for vehicle in vehicles]
    time_s, at, heading = map(np.concatenate, zip(*stands, strict=True))
    along_m, aside_m = layout.on_legs(at)
    inbound = -(heading[:, None] * layout.outward.conj()).real
    aside_m[(inbound < _INBOUND_COSINE) | (along_m < island_m)] = np.inf
    queues = {}
    for leg in range(len(layout.outward)):
        here = (aside_m[:, leg] <= HALF_WIDTH_M) & (aside_m.argmin(axis=1) == leg)
        if here.any() and (queue := _longest(time_s[here], along_m[here, leg] - island_m)):
            queues[leg] = queue
    return queues


def _standing(vehicle: Vehicle, since_s: float, until_s: float) -> tuple[Floats, Points, Points]:
    """Return the times, places and headings at which a vehicle was slow enough to be queuing."""
    moved_m = np.abs(vehicle.at[_SPEED_TICKS:] - vehicle.at[:-_SPEED_TICKS])
    rows = np.flatnonzero(moved_m < _QUEUING_M_S * _SPEED_TICKS * STEP_S) + _SPEED_TICKS // 2
    rows = rows[(vehicle.time_s[rows] >= since_s) & (vehicle.time_s[rows] < until_s)]
    marks = np.searchsorted(vehicle.route_s, vehicle.time_s[rows], "right") - 1
    return vehicle.time_s[rows], vehicle.at[rows], vehicle.heading[marks]


def _longest(time_s: Floats, along_m: Floats) -> tuple[int, float] | None:
    """Return the largest unbroken line of standing vehicles whose head is inside the gate."""
    order = np.lexsort((along_m, time_s))
    time_s, along_m = time_s[order], along_m[order]
    heads = np.flatnonzero(np.append(True, (np.diff(time_s) > 0) | (np.diff(along_m) > _LONGEST_SPACING_M)))
    tails = np.append(heads[1:], len(order)) - 1
    heads, tails = heads[along_m[heads] <= GATE_M], tails[along_m[heads] <= GATE_M]
    if not len(heads):
        return None
    return int((tails - heads).max()) + 1, round(
        float((along_m[tails] - along_m[heads]).max()) + _VEHICLE_M, 1
    )
