"""Labelled clusters from ray-cast streets."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.perception.lidar.clusters import Clusters, find_clusters
from cgrdqn.perception.lidar.ground import level
from cgrdqn.world.scanner.streets import StreetScan, View, draw_scene

Split = Literal["training", "validation", "test"]
_STREAMS = {"training": 0, "validation": 1, "test": 2, "air": 0, "road": 1}


@dataclass(frozen=True)
class Examples:
    """C clusters, as PointNet takes them."""

    points: NDArray[np.float32]
    summary: NDArray[np.float32]
    is_vehicle: Bools
    """At least 80 % of its points are one vehicle's, and it has at least half of that vehicle's."""
    shift_m: Floats
    """(C, 2) along and across to that vehicle's centre."""


def scene_of(split: Split, view: View, number: int, seed: int = 0) -> StreetScan:
    """Return a split's numbered street. Whatever the seeds, no two splits share random numbers."""
    return draw_scene(view, np.random.default_rng([_STREAMS[split], _STREAMS[view], number, seed]))


def label(scene: StreetScan, clusters: Clusters) -> Examples:
    owner = scene.vehicle[clusters.source] + 1
    row, column = clusters.members.nonzero()
    shared = np.zeros((len(clusters.points), len(scene.boxes) + 1))
    np.add.at(shared, (row, owner[column]), 1)
    main, most = shared.argmax(axis=1), shared.max(axis=1)
    is_vehicle = (main > 0) & (most >= 0.8 * shared.sum(axis=1)) & (2 * most >= np.bincount(owner)[main])
    offset_m = np.vstack([[0, 0], scene.boxes[:, :2]])[main] - clusters.middle_m
    shift_m = (clusters.axes @ offset_m[..., None])[..., 0] * is_vehicle[:, None]
    return Examples(clusters.points, clusters.summary, is_vehicle, shift_m)


def examples_of(scene: StreetScan) -> Examples:
    return label(scene, find_clusters(level(scene.points, scene.height_m)))


def joined(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
