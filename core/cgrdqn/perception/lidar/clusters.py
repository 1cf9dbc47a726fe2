"""Groups what stands on the ground into clusters that may be vehicles, and describes each for PointNet."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.perception.lidar.ground import CLEARANCE_M, Levelled

LINKS_M = (0.45, 0.8, 1.15, 1.6)
"""Single-linkage distances. All are tried, as none both joins a sparse car and separates two parked ones."""
MIN_POINTS, OWN_POINTS, NEARBY_POINTS = 5, 40, 24
POINT_FEATURES = ("along", "across", "height", "is_own")
CLUSTER_FEATURES = ("length", "width", "top", "bottom", "points", "to_along", "to_across", "to_up", "range")
MAX_VOXELS, MAX_CLUSTERS = 150_000, 10_000
_VOXEL_M, _TALLEST_M, _LONGEST_M, _NEARBY_M = 0.15, 4.6, 20.0, 6.0


@dataclass(frozen=True)
class Clusters:
    """C clusters of K points. A point may be in several, one inside another."""

    source: Ints
    """(K,) each point's row in the cloud."""
    members: csr_array
    """(C, K) 1 where the cluster holds the point."""
    middle_m: Floats
    """(C, 2) north and east of the middle of its bounding box."""
    axes: Floats
    """(C, 2, 2) unit vectors along and across the box, as rows, each pointing towards the sensor's side."""
    size_m: Floats
    """(C, 3) the box's length and width, and the height of its top."""
    points: NDArray[np.float32]
    """(C, OWN_POINTS + NEARBY_POINTS, POINT_FEATURES)"""
    summary: NDArray[np.float32]
    """(C, CLUSTER_FEATURES)"""

    def centres_m(self, shift_m: Floats) -> Floats:
        """Return (C, 2) north and east of the boxes' middles, moved by (C, 2) along and across."""
        return self.middle_m + (shift_m[:, None] @ self.axes)[:, 0]


def find_clusters(cloud: Levelled) -> Clusters:
    height_m = cloud.points[:, 2]
    source = np.flatnonzero((height_m > CLEARANCE_M) & (height_m < _TALLEST_M))
    source = source[_voxels(cloud.points[source], _VOXEL_M)[0]]
    _refuse_over(len(source), MAX_VOXELS, "occupied 15 cm cubes above the ground")
    source = np.random.default_rng(0).permutation(source)  # A cluster's first points are then a fair sample.
    points = cloud.points[source]
    members = _link(points)
    _refuse_over(members.shape[0], MAX_CLUSTERS, "clusters")

    counts = np.diff(members.indptr)
    own = points[members.indices[members.indptr[:-1, None] + np.arange(OWN_POINTS) % counts[:, None]]]
    middle_m, axes, sides_m = _boxes(own[..., :2])
    top_m, bottom_m = own[..., 2].max(axis=1), own[..., 2].min(axis=1)
    chosen = np.concatenate([own, _nearby(points, middle_m, own[:, 0])], axis=1)
    flat_m = (chosen[..., :2] - middle_m[:, None]) @ axes.transpose(0, 2, 1)
    is_own = np.broadcast_to(np.arange(chosen.shape[1]) < OWN_POINTS, chosen.shape[:2])
    described = np.dstack([flat_m / 2, chosen[..., 2] - 1.2, is_own])

    to_sensor_m = np.column_stack([-(axes @ middle_m[..., None])[..., 0], cloud.sensor_height_m - top_m / 2])
    range_m = np.linalg.norm(to_sensor_m, axis=1, keepdims=True) + 0.1
    sizes = [np.log(sides_m + 0.3), top_m - 1.5, bottom_m - 0.5, np.log(counts / 30)]
    summary = np.column_stack([*sizes, to_sensor_m / range_m, np.log(range_m / 40)])
    size_m = np.column_stack([sides_m, top_m])
    return Clusters(source, members, middle_m, axes, size_m, described.astype("f4"), summary.astype("f4"))


def best_apart(clusters: Clusters, score: Floats, centre_m: Floats, threshold: float) -> Ints:
    """Return the clusters that reach the threshold and overlap no better one (non-maximum suppression)."""
    taken, kept = np.zeros(len(clusters.source), np.bool_), np.zeros(len(score), np.bool_)
    likely = np.flatnonzero(score >= threshold)
    starts, spots = clusters.members.indptr, centre_m @ [1, 1j]
    for cluster in likely[np.argsort(-score[likely], kind="stable")]:
        own = clusters.members.indices[starts[cluster] : starts[cluster + 1]]
        if not taken[own].any() and not (abs(spots[kept] - spots[cluster]) < 1.8).any():
            taken[own] = kept[cluster] = True
    return np.flatnonzero(kept)


def _refuse_over(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"too cluttered: the cloud has {count:,} {what}, and the limit is {limit:,}. Thin it"
        )


def _voxels(points: Floats, size_m: float) -> tuple[Ints, Ints]:
    """Return the index of one point in each occupied voxel, and each point's voxel."""
    keys = (np.floor(points / size_m).astype(np.int64) + 2**15) @ [2**32, 2**16, 1]
    _, first, voxel = np.unique(keys, return_index=True, return_inverse=True)
    return first, voxel


def _link(points: Floats) -> csr_array:
    """Return (C, K) the members of the distinct vehicle-sized clusters, by single linkage at LINKS_M."""
    if not len(points):
        return csr_array((0, 0), dtype=np.int64)
    squat = points * [1, 1, 0.6]  # Rings of returns, and a roof over its windows, leave wider gaps upwards.
    group, sizes_before, found = np.arange(len(points)), np.zeros(len(points), np.int64), []
    rows = 0
    for link_m in LINKS_M:
        first, voxel = _voxels(squat, link_m / 2)  # Thinning bounds each point's number of neighbours.
        tree = KDTree(squat[first], balanced_tree=False)
        near = group[first][tree.query_pairs(link_m, output_type="ndarray")]
        pairs = np.concatenate([near, np.column_stack([group, group[first][voxel]])])
        one, other = pairs.compress(pairs[:, 0] != pairs[:, 1], axis=0).T
        graph = coo_array((np.ones(len(one), np.bool_), (one, other)), shape=(group.max() + 1,) * 2)
        group = connected_components(graph, directed=False)[1].astype(np.int64)[group]

        sizes, order = np.bincount(group), np.argsort(group, kind="stable")
        starts = np.cumsum(sizes) - sizes
        low, high = (extreme.reduceat(points[order], starts) for extreme in (np.minimum, np.maximum))
        span_m = np.hypot(*(high - low)[:, :2].T)
        is_new = sizes != sizes_before[order[starts]]
        wanted = is_new & (sizes >= MIN_POINTS) & (span_m > 0.8) & (span_m < _LONGEST_M) & (high[:, 2] > 0.6)
        inside = order[wanted[group[order]]]
        found.append(np.stack([rows + np.cumsum(wanted)[group[inside]] - 1, inside]))
        rows, sizes_before = rows + int(wanted.sum()), sizes[group]
    row, column = np.hstack(found)
    return csr_array((np.ones(len(row), np.int64), (row, column)), shape=(rows, len(points)))


def _boxes(flat_m: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the middle, axes and sides of a box around each of (C, k, 2) point sets, by L-shape fitting."""
    spots = flat_m @ [1, 1j]
    turns = np.exp(1j * np.radians(np.arange(0, 90, 6)))
    turned = ((spots - spots[:, :1]).T[..., None] / turns).astype(np.complex64)
    sides = np.stack([turned.real, turned.imag], axis=1)
    low, high = sides.min(axis=0), sides.max(axis=0)
    # Area alone would lay the box along the diagonal of a car seen from one corner.
    misfit = np.minimum(sides - low, high - sides).min(axis=1).mean(axis=0) + 0.05 * (high - low).sum(axis=0)
    best, each = misfit.argmin(axis=1), np.arange(len(spots))
    low, high, turn = low[:, each, best].T, high[:, each, best].T, turns[best]
    middle = spots[:, 0] + (low + high) / 2 @ [1, 1j] * turn
    along = np.where((high - low).argmax(axis=1) == 0, turn, 1j * turn)
    ways = np.column_stack([along, 1j * along])
    ways *= np.where((ways * middle.conj()[:, None]).real > 0, -1, 1)
    sides_m = -np.sort(low - high, axis=1).astype(np.float64)
    return np.column_stack([middle.real, middle.imag]), np.stack([ways.real, ways.imag], axis=2), sides_m


def _nearby(points: Floats, middle_m: Floats, filler: Floats) -> Floats:
    """Return (C, NEARBY_POINTS, 3) surrounding points, which tell a car from a piece of a wall or a bus."""
    thinned = points[_voxels(points, 1.2)[0]]
    tree = KDTree(thinned[:, :2], balanced_tree=False)
    apart_m, index = tree.query(middle_m, range(1, NEARBY_POINTS + 1), distance_upper_bound=_NEARBY_M)
    is_found = np.isfinite(apart_m)[..., None]
    return np.where(is_found, thinned.take(index, axis=0, mode="clip"), filler[:, None])
