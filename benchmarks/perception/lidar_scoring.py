"""What the LiDAR benchmarks share: matching to true boxes, and a rule on box size to set beside PointNet."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from cgrdqn.perception.lidar.clusters import Clusters, best_apart

ENOUGH_RETURNS, MARGIN_M = 10, 1.0
_TYPICAL_CAR_M = [4.2, 1.8, 1.5]
_LIMITS = [  # The values tried for each of length, width, top, bottom and points.
    [0, 1, 1.3, 1.6, 2, 2.4, 2.8, 3.2, 3.6, 4, 4.5, 5, 5.5, 6, 7, 9, 14, np.inf],
    [0, 0.2, 0.4, 0.6, 0.8, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.4, 2.7, 3, np.inf],
    [0, 0.7, 0.9, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8, 2, 2.3, 2.7, 3.2, 4.1, np.inf],
    [0, 0.4, 0.5, 0.7, 0.9, 1.1, 1.3, 1.5, 2, np.inf],
    [0, 6, 8, 10, 15, 20, 30, 50, np.inf],
]


@dataclass(frozen=True)
class Case:
    """One cloud's C clusters and V true vehicles."""

    clusters: Clusters
    boxes: np.ndarray
    """(V, 5) north, east, length, width and heading."""
    returns: np.ndarray
    """(V,)"""
    is_judged: np.ndarray
    """(C,) whether a false call there counts: KITTI is labelled only in part."""


def within(spots_m, boxes, margin_m):
    """(V, n): whether each box, grown by the margin, holds each spot."""
    own = (spots_m @ [1, 1j] - (boxes[:, :2] @ [1, 1j])[:, None]) * np.exp(-1j * boxes[:, 4:])
    return (abs(own.real) < boxes[:, 2:3] / 2 + margin_m) & (abs(own.imag) < boxes[:, 3:4] / 2 + margin_m)


def match(boxes, centres_m):
    """(V,) the detection that stands for each vehicle, or -1. None stands for two."""
    return maximum_bipartite_matching(csr_array(within(centres_m, boxes, MARGIN_M)), "column")


def outcome(case, score, centres_m, threshold):
    """(V,) metres from each vehicle to its detection, NaN for a miss, and the number of false detections."""
    kept = best_apart(case.clusters, score, centres_m, threshold)
    partner = match(case.boxes, centres_m[kept])
    error_m = np.linalg.norm(np.vstack([centres_m[kept], [np.nan] * 2])[partner] - case.boxes[:, :2], axis=1)
    return error_m, int(case.is_judged[np.delete(kept, partner[partner >= 0])].sum())


def by_network(network, case, threshold=None):
    score, shift_m = network.judge(case.clusters.points, case.clusters.summary)
    return outcome(case, score, case.clusters.centres_m(shift_m), threshold or network.manifest.threshold)


def passes(rule, clusters):
    """`rule` is (5, 2): the least and most of each measure."""
    bottom_m = clusters.summary[:, 3] + 0.5
    measures = np.column_stack([clusters.size_m, bottom_m, np.diff(clusters.members.indptr)])
    return ((measures >= rule[:, 0]) & (measures <= rule[:, 1])).all(axis=1)


def by_rule(rule, case):
    """Of overlapping boxes that pass, the one nearest a car's size wins."""
    likeness = 1 / (1 + np.linalg.norm(case.clusters.size_m - _TYPICAL_CAR_M, axis=1))
    return outcome(case, likeness * passes(rule, case.clusters), case.clusters.middle_m, 1e-9)


def figures(cases, outcomes):
    """Precision, and recall of the vehicles with enough returns."""
    found = ~np.isnan(np.concatenate([error_m for error_m, _ in outcomes]))
    counts = np.concatenate([case.returns for case in cases]) >= ENOUGH_RETURNS
    return found.sum() / max(found.sum() + sum(false for _, false in outcomes), 1), found[counts].mean()


def tuned_rule(cases):
    """The limits with the best F1 of the whole pipeline, changing one at a time until none helps."""

    def f1(rule):
        precision, recall = figures(cases, [by_rule(rule, case) for case in cases])
        return 2 * precision * recall / max(precision + recall, 1e-9)

    rule = np.array([[2, 6], [0.8, 2.4], [1.1, 2.3], [0, np.inf], [0, np.inf]])
    best, before = f1(rule), -1
    while best > before:
        before = best
        for measure, side in np.ndindex(rule.shape):
            values = _LIMITS[measure]
            at = values.index(rule[measure, side])
            for value in values[max(at - 2, 0) : at] + values[at + 1 : at + 3]:
                other = rule.copy()
                other[measure, side] = value
                if (score := f1(other)) > best:
                    rule, best = other, score
    return rule


def described(rule):
    names = "length", "width", "top", "bottom", "points"
    return ", ".join(f"{name} {low:g} to {high:g}" for name, (low, high) in zip(names, rule, strict=True))
