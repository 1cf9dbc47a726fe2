"""The convex patch of ground on which a cloud would have shown a car."""

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.perception.lidar.ground import ALOFT_M, CLEARANCE_M, Levelled

NEEDED_RAYS = 8
_CELL_M, _EDGES = 4.0, 16
_CAR_HEIGHT_M, _CAR_ROOF_M2, _CAR_BREADTH_M = 1.4, 7.0, 3.0


def footprint_m(cloud: Levelled) -> Floats:
    """Return (k, 2) corners, north and east of the sensor, in order round the patch."""
    middle_m, rays = _rays_on_a_car(cloud)
    inside = _convex_part(middle_m, rays >= NEEDED_RAYS)
    try:
        return middle_m[inside][ConvexHull(middle_m[inside]).vertices]
    except (QhullError, ValueError):
        raise InputError(
            f"the cloud is too sparse or too narrow to search: on no patch of {2 * _CELL_M:g} m square would "
            f"{NEEDED_RAYS} rays hit a car. It takes about 1.2 points to a square metre"
        ) from None


def _rays_on_a_car(cloud: Levelled) -> tuple[Floats, Floats]:
    """Return the (G, 2) middles of a grid's cells, and (G,) how many rays would hit a car in each.

    A ray counts along the stretch where it is at a car's height. This works from the air, from the road and
    between the rings of a spinning sensor, and it leaves out occluded ground.
    """
    north_m, east_m, up_m = cloud.points.T
    drop_m = cloud.sensor_height_m - up_m
    drop_m = np.where(abs(drop_m) < 1e-6, 1e-6, drop_m)
    roof, sill = (
        np.clip((cloud.sensor_height_m - at_m) / drop_m, 0, 1) for at_m in (_CAR_HEIGHT_M, CLEARANCE_M)
    )
    stretch_m = abs(sill - roof) * np.hypot(north_m, east_m)
    # A return from a vehicle that is there shows that the place is in view.
    from_above = (up_m < 2) & (cloud.sensor_height_m > 2)
    swept_m2 = _CAR_BREADTH_M * stretch_m + _CAR_ROOF_M2 * from_above
    along = roof + (sill - roof) * (np.arange(len(up_m)) * 0.618034 % 1)  # Golden-ratio sequence.
    row, column = (np.floor(way_m * along / _CELL_M).astype(np.int64) for way_m in (north_m, east_m))
    first = np.array([row.min(), column.min()])
    shape = row.max() - first[0] + 1, column.max() - first[1] + 1
    cell = (row - first[0]) * shape[1] + column - first[1]
    rays = np.bincount(cell, swept_m2, shape[0] * shape[1]) / _CELL_M**2
    if cloud.sensor_height_m > ALOFT_M:  # Where no ground was found, heights above it mean nothing.
        on_ground = np.bincount(cell, abs(up_m) < CLEARANCE_M, len(rays))
        rays *= on_ground > 0.15 * np.bincount(cell, None, len(rays))
    return (np.indices(shape).reshape(2, -1).T + first + 0.5) * _CELL_M, rays


def _convex_part(middle_m: Floats, is_dense: Bools) -> Bools:
    """Return (G,) the dense cells in a convex polygon, fitted so that one sparse cell costs four dense."""
    angles = np.arange(_EDGES) * 2 * np.pi / _EDGES
    reach_m = np.column_stack([np.cos(angles), np.sin(angles)]) @ middle_m.T
    steps: Ints = np.round(reach_m - reach_m.min(axis=1, keepdims=True)).astype(np.int64)
    beyond = steps > steps[:, is_dense].max(axis=1, keepdims=True, initial=-1)
    cuts = beyond.sum(axis=0)
    # Each edge moves in turn. Sparse cells cost little at first, lest the first edge cut everything away.
    for cost in (0.25, 1, 2, 4, 4):
        worth = np.where(is_dense, 1, -cost)
        for edge in range(_EDGES):
            cuts -= beyond[edge]
            beyond[edge] = steps[edge] > np.bincount(steps[edge], worth * (cuts == 0)).cumsum().argmax()
            cuts += beyond[edge]
    inside: Bools = (cuts == 0) & is_dense
    return inside
