"""Finds the vehicles in a point cloud."""

from pathlib import Path

import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.model.geodesy import displace
from cgrdqn.perception.lidar.clouds import read_cloud
from cgrdqn.perception.lidar.clusters import best_apart, find_clusters
from cgrdqn.perception.lidar.footprint import footprint_m
from cgrdqn.perception.lidar.ground import level
from cgrdqn.perception.lidar.pointnet import SHIPPED, PointNet
from cgrdqn.perception.poses import to_north_east_up
from cgrdqn.perception.scans import Detections
from cgrdqn.protocol.uploads import Pose


class Lidar:
    def __init__(self, model_path: Path = SHIPPED) -> None:
        self.network = PointNet(model_path)

    def find(self, content: bytes, pose: Pose) -> Detections:
        """Return the cloud's vehicles, some perhaps outside its footprint. Raise InputError if unusable."""
        cloud = level(read_cloud(content) @ to_north_east_up(pose).T, pose.height_m)
        corners_m = footprint_m(cloud)
        clusters = find_clusters(cloud)
        score, shift_m = self.network.judge(clusters.points, clusters.summary)
        centre_m = clusters.centres_m(shift_m)
        kept = best_apart(clusters, score, centre_m, self.network.manifest.threshold)
        return Detections(_on_earth(pose, centre_m[kept]), score[kept], footprint=_on_earth(pose, corners_m))


def _on_earth(pose: Pose, north_east_m: Floats) -> Floats:
    return displace(np.tile([pose.lat, pose.lon], (len(north_east_m), 1)), north_east_m)
