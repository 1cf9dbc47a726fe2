"""Finds the ground in a cloud: fits a plane to the lowest points, then bends it to follow the terrain."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Bools, Floats

REACH_M = 150.0
"""Points farther north, east, south or west of the sensor are left out."""
CLEARANCE_M = 0.3
"""Anything lower is ground, kerb or grass."""
ALOFT_M = 10.0
"""A sensor above this looks down on roofs."""
_CELL_M = 2.0
_ECHO_SHARE = 0.1
"""The share of a cell's points, from the lowest up, that the rough ground passes over."""
_ECHO_DEPTH_M = 0.2
_PIT_CELLS = 7
_STEEPEST = np.tan(np.radians(20))
_ADVICE = "Check the pose's angles, and that the points are in metres forward, left and up from the sensor"


@dataclass(frozen=True)
class Levelled:
    """A cloud with its ground made flat."""

    points: Floats
    """(n, 3) north and east of the sensor, and height above the ground."""
    sensor_height_m: float
    """Measured from the cloud, not taken from the pose."""


def level(points: Floats, stated_height_m: float) -> Levelled:
    """Flatten the ground under (n, 3) points north, east and up of the sensor. Its height may be rough."""
    near = (abs(points[:, 0]) < REACH_M) & (abs(points[:, 1]) < REACH_M)
    north_m, east_m, up_m = points.T.compress(near, axis=1)
    if len(up_m) < 50:
        raise InputError(f"the cloud has only {len(up_m)} points within {REACH_M:g} m. {_ADVICE}")
    row, column = (north_m - north_m.min()) / _CELL_M, (east_m - east_m.min()) / _CELL_M
    shape = int(row.max()) + 1, int(column.max()) + 1
    cell = row.astype(np.int64) * shape[1] + column.astype(np.int64)

    by_height = np.argsort(up_m)
    by_cell = by_height[np.argsort(cell[by_height].astype(np.uint16), kind="stable")]  # A radix sort.
    counts = np.bincount(cell, minlength=shape[0] * shape[1])
    seen = counts > 0
    low = by_cell[(np.cumsum(counts) - counts + (counts * _ECHO_SHARE).astype(np.int64))[seen]]
    low_points = np.column_stack([north_m[low], east_m[low], up_m[low]])
    per_north, per_east, plane_up_m = _plane(low_points, stated_height_m)  # Negative below the sensor.
    up_m = up_m - (per_north * north_m + per_east * east_m + plane_up_m)

    # A ray that a wet road or a car's side deflects returns from under the ground. So a rough ground is
    # found first, which no few points can move, and whatever lies under that is no candidate.
    lowest_m = np.full(len(counts), np.inf)
    lowest_m[seen] = up_m[low]
    rough_m, places = _bend(_without_pits(lowest_m.reshape(shape))), [row - 0.5, column - 0.5]
    is_candidate = up_m > ndimage.map_coordinates(rough_m, places, order=1, mode="nearest") - _ECHO_DEPTH_M
    lowest_m[:] = np.inf
    np.minimum.at(lowest_m, cell[is_candidate], up_m[is_candidate])
    surface_m = _bend(lowest_m.reshape(shape))
    up_m -= ndimage.map_coordinates(surface_m, places, order=1, mode="nearest")

    nadir = [[-north_m.min() / _CELL_M], [-east_m.min() / _CELL_M]]
    height_m = float(-plane_up_m - ndimage.map_coordinates(surface_m, nadir, order=0, mode="nearest")[0])
    if height_m < 0.1 or np.mean(abs(up_m) < CLEARANCE_M) < 0.05:
        raise InputError(f"the cloud shows no ground below the sensor. {_ADVICE}")
    if not stated_height_m / 3 - 1 < height_m < 3 * stated_height_m + 2:
        raise InputError(
            f"the cloud's ground is {height_m:.1f} m down, but its pose says {stated_height_m:g} m. {_ADVICE}"
        )
    return Levelled(np.stack([north_m, east_m, up_m]).T, height_m)


def _plane(low: Floats, height_m: float) -> Floats:
    """Return the RANSAC plane under (k, 3) points: its slopes north and east, and height at the sensor."""
    rng = np.random.default_rng(0)  # The same cloud always gives the same answer.
    # Near ground counts for more, so that a road on a bank is not outvoted by the fields around it.
    weight = (low[:, 0] ** 2 + low[:, 1] ** 2 + (3 * height_m) ** 2) ** -1.5
    low = low[rng.choice(len(low), 600, p=weight / weight.sum())]
    terms = np.column_stack([low[:, :2], np.ones(len(low))])
    triples = rng.integers(len(low), size=(200, 3))
    triples = triples[abs(np.linalg.det(terms[triples])) > 2]
    planes = np.linalg.solve(terms[triples], low[triples, 2:])[..., 0]
    planes = planes[np.hypot(planes[:, 0], planes[:, 1]) < _STEEPEST]
    if not len(planes):
        raise InputError(f"the cloud shows no ground that slopes by less than 20 degrees. {_ADVICE}")
    above_m = low[:, 2] - planes @ terms.T
    is_aloft = height_m > ALOFT_M  # From there roofs may outnumber the ground, but nothing lies under it.
    best = ((abs(above_m) < 0.3).sum(axis=1) - 2 * is_aloft * (above_m < -1.5).sum(axis=1)).argmax()
    resting = abs(above_m[best]) < 0.3
    plane: Floats = np.linalg.lstsq(terms[resting], low[resting, 2])[0]
    return plane


def _without_pits(low_m: Floats) -> Floats:
    """Return the cells' heights, with those well under most of their neighbours made unseen."""
    is_seen = np.isfinite(low_m)
    padded_m = np.pad(low_m.astype(np.float32), _PIT_CELLS // 2, constant_values=np.inf)
    around_m = sliding_window_view(padded_m, (_PIT_CELLS, _PIT_CELLS))[is_seen]
    higher = (around_m > low_m[is_seen, None, None] + CLEARANCE_M) & np.isfinite(around_m)
    is_pit = np.zeros_like(is_seen)
    is_pit[is_seen] = higher.sum(axis=(1, 2)) > 0.6 * np.isfinite(around_m).sum(axis=(1, 2))
    return np.where(is_pit, np.inf, low_m)


def _bend(lowest_m: Floats) -> Floats:
    """Return the ground's height in each cell, grown from the plane through the lowest points near it."""
    surface_m, is_certain = np.zeros_like(lowest_m), _certain_ground(lowest_m)
    for cells, rise_m in ((13, 0.4), (9, 0.4), (9, 0.4), (7, 0.35), (5, 0.3), (5, 0.25), (3, 0.2), (3, 0.15)):
        above_m = lowest_m - surface_m
        is_ground = is_certain | ((above_m < rise_m) & (above_m > -5 * rise_m))
        sums = np.stack([np.where(is_ground, above_m, 0), is_ground])
        for _ in range(2 if cells > 3 else 1):
            sums = ndimage.uniform_filter(sums, (1, cells, cells), mode="constant")
        surface_m += sums[0] / (sums[1] + 0.002)
    return np.where(is_certain, lowest_m, surface_m)


def _certain_ground(lowest_m: Floats) -> Bools:
    """Return the cells that are surely ground, even if the land beside them is much lower.

    They lie in wide, smooth stretches that meet the plane somewhere or lie below it. That includes hills,
    but not roofs, which their walls cut off.
    """
    is_seen = np.isfinite(lowest_m)
    floor_m = ndimage.minimum_filter(lowest_m, 3)
    is_smooth = is_seen & (ndimage.maximum_filter(np.where(is_seen, lowest_m, -np.inf), 3) - floor_m < 1)
    stretch, count = ndimage.label(is_smooth, np.ones((3, 3)))
    is_open = is_smooth & (np.bincount(stretch[lowest_m < 0.3], minlength=count + 1)[stretch] >= 10)
    is_open &= ndimage.uniform_filter(is_seen.astype(np.float64), 3, mode="constant") > 0.6
    # Keep cells level with open ground beside them. A vehicle is higher than that, and a stray echo lower.
    at_most_m = ndimage.maximum_filter(np.where(is_open, floor_m, -np.inf), 3) + 0.15
    at_least_m = ndimage.minimum_filter(np.where(is_open, floor_m, np.inf), 3) - 0.5
    is_certain: Bools = (lowest_m < at_most_m) & (lowest_m > at_least_m)
    return is_certain
