"""A simulated junction's lanes and signal. Traffic keeps right, and each movement has lanes of its own.

Places are complex numbers: metres north + 1j * metres east of the centre.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from cgrdqn.model.arrays import Floats
from cgrdqn.world.vehicles.queue import Signal

_LANE_M = 3.2
_MOST_LANES = 3
_LANE_VPH = 1_500
"""What a lane is built to carry in an hour of green. It can carry about 1,800."""
_PHASE_S = (18, 24)
_CLEARANCE_S = 4
_SPEED_M_S = (11, 14)
_STRAIGHT_DEG = 45
_THROUGH_WEIGHT = 4
_TURNING_PACE = 0.5
_SPEEDING_UP_M = 20
_CURVE = np.linspace(0, 1, 9)


@dataclass(frozen=True)
class Lane:
    from_deg: float
    to_deg: float
    share: float
    """Of the site's flow."""
    signal: Signal
    speed_m_s: float
    route_m: NDArray[np.complex128]
    progress_m: Floats
    """At each point of the route, the time since the stop line times the free speed. Turns are slower."""

    @property
    def centre_m(self) -> float:
        """Its progress at the point nearest the centre."""
        return float(self.progress_m[np.abs(self.route_m).argmin()])


def lay_out(
    legs_deg: Sequence[float], road_m: float, peak_vph: float, rng: np.random.Generator
) -> list[Lane]:
    """Return the lanes of roads with those bearings. Each has its own green, but a plain road has no red."""
    phase_s, offset_s = rng.uniform(*_PHASE_S), rng.uniform(0, 600)
    cycle_s = phase_s * len(legs_deg)
    green_s = phase_s - _CLEARANCE_S if len(legs_deg) > 2 else cycle_s
    busy = rng.uniform(0.7, 1.3, len(legs_deg))
    approaches = []
    for from_deg, share in zip(legs_deg, busy / busy.sum(), strict=True):
        turns_deg = sorted((to_deg - from_deg) % 360 - 180 for to_deg in legs_deg if to_deg != from_deg)
        weights = np.where(np.abs(turns_deg) < _STRAIGHT_DEG, _THROUGH_WEIGHT, 1)
        weights = weights * rng.uniform(0.7, 1.3, len(weights))
        lanes = []  # From the left, each with its place among its movement's lanes.
        for turn_deg, turning in zip(turns_deg, share * weights / weights.sum(), strict=True):
            wide = min(max(ceil(peak_vph * turning * cycle_s / green_s / _LANE_VPH), 1), _MOST_LANES)
            lanes += [(turn_deg, turning / wide, place) for place in range(wide)]
        approaches.append(lanes)

    line_m = 2 + _LANE_M * max(2, *map(len, approaches))
    road_m = max(road_m, line_m + 2 * _SPEEDING_UP_M)
    laid = []
    for phase, (from_deg, lanes) in enumerate(zip(legs_deg, approaches, strict=True)):
        signal, speed_m_s = Signal(cycle_s, offset_s + phase * phase_s, green_s), rng.uniform(*_SPEED_M_S)
        for place_in, (turn_deg, share, place_out) in enumerate(lanes):
            route = _route(from_deg, turn_deg, (place_in, place_out), line_m, road_m)
            laid.append(Lane(from_deg, (from_deg + 180 + turn_deg) % 360, share, signal, speed_m_s, *route))
    return laid


def _route(
    from_deg: float, turn_deg: float, places: tuple[int, int], line_m: float, road_m: float
) -> tuple[NDArray[np.complex128], Floats]:
    """Return a route's points and its progress at each. A cubic Bezier curve crosses the junction."""
    coming, going = -np.exp(1j * np.radians([from_deg, from_deg + turn_deg]))
    aside_in, aside_out = 1j * _LANE_M * (np.array(places) + 0.5)
    line, far_side = coming * (aside_in - line_m), going * (aside_out + line_m)
    handle_m, t = 0.4 * abs(far_side - line), _CURVE
    curve = (
        (1 - t) ** 3 * line
        + 3 * (1 - t) ** 2 * t * (line + handle_m * coming)
        + 3 * (1 - t) * t**2 * (far_side - handle_m * going)
        + t**3 * far_side
    )
    leaving = [far_side + _SPEEDING_UP_M * going, going * (aside_out + road_m)]
    route_m = np.concatenate([[coming * (aside_in - road_m)], curve, leaving])
    slowest = 1 if abs(turn_deg) < _STRAIGHT_DEG else _TURNING_PACE
    pace = np.array([1, *[slowest] * (len(t) - 1), (1 + slowest) / 2, 1])
    return route_m, np.append(0, np.cumsum(np.abs(np.diff(route_m)) / pace)) - (road_m - line_m)
