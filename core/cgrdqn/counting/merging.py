"""One path for each vehicle that several drones follow at once.

Tracks are matched a few seconds at a time, and those stretches are linked by the drones' own ids. So a drone
that confuses two vehicles is outvoted, and spoils no more than one stretch.
"""

import numpy as np
from scipy.spatial import KDTree

from cgrdqn.counting.joining import chains
from cgrdqn.counting.paths import Paths
from cgrdqn.model.arrays import Bools, Ints
from cgrdqn.model.plane import Points

_STRETCH_TICKS = 16
_NEAR_M = 7
_LEAST_NEAR_SHARE = 0.5
_SAME_M = 5.0
"""The mean offset of two tracks of one vehicle is within this, and what is left of their noise."""
_NOISE_M = 2.0
_VOTE_M = 3
"""In linking stretches, one more drone's id outweighs this much distance."""


def same_vehicles(tracks: Paths, source: Ints) -> Ints:
    """Return (N,) the vehicle of each of the tracks' rows, or -1 where the row is left out."""
    if not np.ptp(source):
        return tracks.path
    period = tracks.tick // _STRETCH_TICKS
    begins = np.append(True, (np.diff(tracks.path) != 0) | (np.diff(period) != 0))
    stretches = Paths(np.append(np.flatnonzero(begins), len(period)), tracks.tick, tracks.at)
    track = tracks.path[begins]
    group = _groups(stretches, source[track])
    # A stretch of one tick is too short to match, and would pass for another vehicle.
    is_whole = np.diff(stretches.bounds) > 1
    vehicle = _linked(stretches, group, goes_on=(np.diff(track) == 0) & is_whole[1:] & is_whole[:-1])
    return np.where(is_whole, vehicle[group], -1)[stretches.path]


def _groups(paths: Paths, source: Ints) -> Ints:
    """Return (V,) a group for each path, in which no source has two at once. The closest merge first."""
    first = paths.first_tick % _STRETCH_TICKS
    ticks = (1 << (paths.last_tick % _STRETCH_TICKS + 1)) - (1 << first)
    # A bit for each source and tick that a group holds.
    held = [
        bits << _STRETCH_TICKS * number for bits, number in zip(ticks.tolist(), source.tolist(), strict=True)
    ]
    parent = list(range(len(paths)))
    for one, other in _matches(paths, source).tolist():
        while parent[one] != one:
            one = parent[one]
        while parent[other] != other:
            other = parent[other]
        if not held[one] & held[other]:
            parent[other], held[one] = one, held[one] | held[other]
    root = np.array(parent)
    while (root[root] != root).any():
        root = root[root]
    return np.unique(root, return_inverse=True)[1]


def _matches(paths: Paths, source: Ints) -> Ints:
    """Return (n, 2) the pairs of paths from different sources that stay together, the surest first."""
    compared = np.flatnonzero(paths.tick % 2 == 0)
    at, apart = paths.at[compared], (paths.tick[compared] - paths.tick.min()) * float(_NEAR_M)
    tree = KDTree(np.column_stack([at.real, at.imag, apart]), balanced_tree=False, compact_nodes=False)
    rows, other_rows = compared[tree.query_pairs(_NEAR_M, output_type="ndarray").T]
    one, other = paths.path[rows], paths.path[other_rows]
    differ = source[one] != source[other]
    keys, pair, near = np.unique((one * len(paths) + other)[differ], return_inverse=True, return_counts=True)
    one, other = np.divmod(keys, len(paths))
    first, last = (paths.first_tick + 1) // 2, paths.last_tick // 2
    shared = np.minimum(last[one], last[other]) - np.maximum(first[one], first[other]) + 1
    offset = paths.at[rows[differ]] - paths.at[other_rows[differ]]
    offset_m = np.hypot(np.bincount(pair, offset.real), np.bincount(pair, offset.imag)) / near
    doubt_m = _NOISE_M / np.sqrt(near)
    fits = np.flatnonzero((near >= _LEAST_NEAR_SHARE * shared) & (offset_m <= _SAME_M + doubt_m))
    rank = (offset_m + 2 * doubt_m + _NEAR_M * (1 - near / shared))[fits]
    return np.column_stack([one, other])[fits[np.argsort(rank, kind="stable")]]


def _linked(stretches: Paths, group: Ints, goes_on: Bools) -> Ints:
    """Return each group's vehicle. `goes_on` says whether the next stretch is of the same track."""
    groups, ending = int(group.max()) + 1, np.flatnonzero(goes_on)
    keys, votes = np.unique(group[ending] * groups + group[ending + 1], return_counts=True)
    earlier, later = np.divmod(keys, groups)

    def mean_at(stretch: Ints, rows: Ints) -> Points:
        at, size = stretches.at[rows], np.bincount(group[stretch], minlength=groups).clip(1)
        east, north = (np.bincount(group[stretch], part, groups) for part in (at.real, at.imag))
        return np.asarray((east + 1j * north) / size, complex)

    border = stretches.bounds[ending + 1]
    step_m = np.abs(mean_at(ending + 1, border)[later] - mean_at(ending, border - 1)[earlier])
    cost = np.minimum(step_m / _VOTE_M, 2) - 2 - votes.astype(float)
    vehicle = chains(groups, earlier, later, cost)
    is_lone = np.bincount(vehicle)[vehicle] == 1
    has_lost = np.isin(np.arange(groups), [earlier, later])
    return np.where(is_lone & has_lost, -1, vehicle)
