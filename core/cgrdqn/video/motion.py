"""A constant-velocity Kalman filter for many vehicles at once.

Noise is in vehicle lengths, so it needs no scale. A state is x, y and their rates.
Means are (n, 4), and covariances (n, 4, 4).
"""

import numpy as np

from cgrdqn.model.arrays import Floats

CENTRE_ERROR = 0.1
"""Of a box's centre, in lengths."""
ACCELERATION = 0.7
"""How much a velocity wanders in a second, in lengths a second: 3 m/s for a car, as in braking or a turn."""
_SPEED, _SIDEWAYS_SPEED = 4.0, 1.0
"""The spread of a new vehicle's velocity, in lengths a second. The first is 65 km/h for a car."""
_LANE_STATES, _LANE_REACH = 2_000, 1.5


class Lanes:
    """Which way vehicles have lately moved in each place."""

    def __init__(self) -> None:
        self._states, self._added = np.full((_LANE_STATES, 4), np.inf), 0

    def add(self, state: Floats, length_px: float) -> None:
        if np.hypot(*state[2:]) > _SIDEWAYS_SPEED * length_px:
            self._states[self._added % _LANE_STATES] = state
            self._added += 1

    def axis_at(self, centre_px: Floats, length_px: float) -> Floats:
        """Return a unit vector along the nearest lane, or zeros if none is near."""
        distance_px = np.hypot(*(self._states[:, :2] - centre_px).T)
        if distance_px.min() > _LANE_REACH * length_px:
            return np.zeros(2)
        velocity: Floats = self._states[distance_px.argmin(), 2:]
        return velocity / float(np.hypot(*velocity))


def started(centre_px: Floats, length_px: float, axis: Floats) -> tuple[Floats, Floats]:
    """Return the state of a vehicle seen once. It probably moves along `axis`, unless that is zeros."""
    sideways = _SIDEWAYS_SPEED if axis.any() else _SPEED
    covariance = np.diag([CENTRE_ERROR, CENTRE_ERROR, sideways, sideways]) ** 2
    covariance[2:, 2:] += (_SPEED**2 - sideways**2) * np.outer(axis, axis)
    return np.array([*centre_px, 0, 0]), covariance * length_px**2


def predicted(mean: Floats, covariance: Floats, length_px: Floats, step_s: float) -> tuple[Floats, Floats]:
    move = np.eye(4) + step_s * np.eye(4, k=2)
    wander = np.kron([[step_s**3 / 3, step_s**2 / 2], [step_s**2 / 2, step_s]], np.eye(2))
    noise = wander * (ACCELERATION * length_px[:, None, None]) ** 2
    return mean @ move.T, move @ covariance @ move.T + noise


def misfit(mean: Floats, covariance: Floats, centre_px: Floats, error_px: Floats) -> tuple[Floats, Floats]:
    """Return, row for row, a centre's squared Mahalanobis distance and the area that it was expected in."""
    spread, gap = _spread(covariance, error_px), centre_px - mean[:, :2]
    distance = (gap * np.linalg.solve(spread, gap[..., None])[..., 0]).sum(axis=1)
    return distance, np.sqrt(np.linalg.det(spread))


def corrected(mean: Floats, covariance: Floats, centre_px: Floats, error_px: Floats) -> tuple[Floats, Floats]:
    gain = covariance[:, :, :2] @ np.linalg.inv(_spread(covariance, error_px))
    return mean + (gain @ (centre_px - mean[:, :2])[..., None])[..., 0], covariance - gain @ covariance[:, :2]


def _spread(covariance: Floats, error_px: Floats) -> Floats:
    return covariance[:, :2, :2] + np.eye(2) * error_px[:, None, None] ** 2
