"""One path for each vehicle, from all the tracks of it."""

from dataclasses import dataclass

import numpy as np

from cgrdqn.counting.joining import continuations
from cgrdqn.counting.merging import same_vehicles
from cgrdqn.counting.paths import Paths, resampled
from cgrdqn.counting.watches import Sightings
from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.plane import Points, unit
from cgrdqn.model.vehicles import VEHICLE_CLASSES, VehicleClass

ROUTE_STEP_M = 2
_STRIDE_M = 4
"""A vehicle has moved once it is this far from where it was. Less may be noise."""
_LEAST_TRAVEL_M = 8
_JUMP_M, _FASTEST_M_S = 10, 60
_LONGEST_HIDDEN_S, _LONGEST_BLINK_S = 30, 3


@dataclass(frozen=True)
class Vehicle:
    """A vehicle that was seen to move. Its route has a point each ROUTE_STEP_M, however long it stood."""

    vehicle_class: VehicleClass
    is_pieced: bool
    """Whether it was put together from several tracks, and so may be made of two vehicles."""
    time_s: Floats
    at: Points
    """Where it was at each tick."""
    route: Points
    route_s: Floats
    """When it reached each point of the route."""
    heading: Points
    """Its direction at each point of the route."""


def vehicles_in(seen: Sightings) -> list[Vehicle]:
    if not len(seen.at):
        return []
    seen = seen[np.lexsort((seen.time_s, seen.track))]
    begins = np.append(True, _breaks(seen))
    piece = np.cumsum(begins) - 1
    pieces = resampled(piece, seen.time_s, seen.at)
    group = same_vehicles(pieces, seen.source[begins])
    if not len(kept := np.flatnonzero(group >= 0)):
        return []
    group = np.unique(group[kept], return_inverse=True)[1]
    merged = resampled(group, pieces.time_s[kept], pieces.at[kept])
    chain = continuations(merged)
    paths = merged.merged(chain).smoothed()
    piece_class = _commonest(piece, seen.vehicle_class)
    owner, piece = chain[group], pieces.path[kept]
    classes = _commonest(owner, piece_class[piece])
    is_pieced = np.bincount(owner[(np.diff(piece, prepend=-1) != 0) | (np.diff(owner, prepend=-1) != 0)]) > 1
    return [
        _vehicle(paths, path, VEHICLE_CLASSES[classes[path]], bool(is_pieced[path]))
        for path in np.flatnonzero(_travels(paths)).tolist()
    ]


def _breaks(seen: Sightings) -> Bools:
    """Return whether each step leads to another vehicle: a new id, or a move that no vehicle makes."""
    step, step_s = np.diff(seen.at), np.diff(seen.time_s)
    too_fast = np.abs(step) > _JUMP_M + _FASTEST_M_S * step_s
    # An id that is used again comes back where vehicles enter, against the way that it left.
    rows, begins = np.arange(len(step)), np.searchsorted(seen.track, seen.track[:-1])
    came = seen.at[:-1] - seen.at[np.maximum(rows - 5, begins)]
    backwards = (step_s > _LONGEST_BLINK_S) & ((step * unit(came).conj()).real < -3 * _JUMP_M)
    backwards &= np.abs(came) > _STRIDE_M / 2
    breaks: Bools = (np.diff(seen.track) != 0) | too_fast | backwards | (step_s > _LONGEST_HIDDEN_S)
    return breaks


def _commonest(path: Ints, vehicle_class: Ints) -> Ints:
    """Return the class that each path was given most often. Any outvotes "unknown"."""
    paths, kinds = path.max() + 1, len(VEHICLE_CLASSES)
    votes = np.bincount(path * kinds + vehicle_class, minlength=paths * kinds).reshape(paths, kinds) * 2
    votes[:, VEHICLE_CLASSES.index("unknown")] = 1
    commonest: Ints = votes.argmax(axis=1)
    return commonest


def _travels(paths: Paths) -> Bools:
    from_start_m = np.abs(paths.at - paths.at[paths.bounds[paths.path]])
    travels: Bools = np.maximum.reduceat(from_start_m, paths.bounds[:-1]) >= _LEAST_TRAVEL_M
    return travels


def _vehicle(paths: Paths, path: int, vehicle_class: VehicleClass, is_pieced: bool) -> Vehicle:
    rows = slice(*paths.bounds[path : path + 2])
    at, time_s = paths.at[rows], paths.time_s[rows]
    strides, last = [0], complex(at[0])
    for row, point in enumerate(at.tolist()):
        if abs(point - last) >= _STRIDE_M:
            strides.append(row)
            last = point
    if abs(at[-1] - last) >= _STRIDE_M / 2:
        strides.append(len(at) - 1)
    travelled_m = np.append(0, np.cumsum(np.abs(np.diff(at[strides]))))
    marks_m = np.linspace(0, travelled_m[-1], round(travelled_m[-1] / ROUTE_STEP_M) + 1)
    route, marks = np.interp(marks_m, travelled_m, at[strides]), np.arange(len(marks_m))
    # Near an end the chord moves inwards, as a shorter one would be noisier.
    behind = np.clip(marks - 2, 0, max(0, len(marks) - 5))
    heading = unit(route[np.minimum(behind + 4, marks[-1])] - route[behind])
    return Vehicle(
        vehicle_class, is_pieced, time_s, at, route, np.interp(marks_m, travelled_m, time_s[strides]), heading
    )
