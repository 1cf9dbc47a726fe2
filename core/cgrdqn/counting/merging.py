"""Which tracks, held by different drones at the same time, are of one vehicle."""

import numpy as np
from scipy.spatial import KDTree

from cgrdqn.counting.paths import Paths
from cgrdqn.model.arrays import Ints

_NEAR_M = 6
_LEAST_NEAR_SHARE = 0.6
_SAME_M = 3.0
"""The mean offset of two tracks of one vehicle is within this, and what is left of their noise."""
_NOISE_M = 2.0


def same_vehicles(paths: Paths, source: Ints) -> Ints:
    """Return (V,) a group for each path. The closest pairs merge first."""
    first, last, sources = paths.first_tick.tolist(), paths.last_tick.tolist(), source.tolist()
    group = list(range(len(paths)))
    members = {path: [path] for path in group}
    for one, other in _matches(paths, source).tolist() if np.ptp(source) else []:
        kept, dropped = group[one], group[other]
        if kept != dropped and not any(
            sources[a] == sources[b] and min(last[a], last[b]) > max(first[a], first[b])
            for a in members[kept]
            for b in members[dropped]
        ):
            for path in members[dropped]:
                group[path] = kept
            members[kept] += members.pop(dropped)
    return np.unique(group, return_inverse=True)[1]


def _matches(paths: Paths, source: Ints) -> Ints:
    """Return (n, 2) the pairs of paths from different sources that stay together, the surest first."""
    apart = (paths.tick - paths.tick.min()) * 2.0 * _NEAR_M
    tree = KDTree(np.column_stack([paths.at.real, paths.at.imag, apart]), balanced_tree=False)
    rows = tree.query_pairs(_NEAR_M, output_type="ndarray")
    rows = rows[source[paths.path[rows[:, 0]]] != source[paths.path[rows[:, 1]]]]
    keys, pair, near = np.unique(paths.path[rows] @ [len(paths), 1], return_inverse=True, return_counts=True)
    one, other = np.divmod(keys, len(paths))
    first, last = paths.first_tick, paths.last_tick
    shared = np.minimum(last[one], last[other]) - np.maximum(first[one], first[other]) + 1
    offset = paths.at[rows[:, 0]] - paths.at[rows[:, 1]]
    offset_m = np.hypot(np.bincount(pair, offset.real), np.bincount(pair, offset.imag)) / near
    doubt_m = _NOISE_M / np.sqrt(near)
    fits = np.flatnonzero((near >= _LEAST_NEAR_SHARE * shared) & (offset_m <= _SAME_M + doubt_m))
    rank = (offset_m + 2 * doubt_m + _NEAR_M * (1 - near / shared))[fits]
    return np.column_stack([one, other])[fits[np.argsort(rank, kind="stable")]]
