"""Time and memory for clouds of the most points allowed, with nearly as much clutter as is allowed.

Usage: python benchmarks/perception/lidar_worst_case.py
"""

import resource
import time

import numpy as np

from cgrdqn.perception.lidar import Lidar
from cgrdqn.perception.lidar.clouds import pcd_bytes
from cgrdqn.perception.lidar.clusters import MAX_VOXELS
from cgrdqn.perception.lidar.pcd import MAX_POINTS
from cgrdqn.protocol.uploads import Pose


def main() -> None:
    lidar, rng, clutter = Lidar(), np.random.default_rng(0), MAX_VOXELS - 1_000
    ground = rng.uniform([-145, -145, -60], [145, 145, -60], (MAX_POINTS - clutter, 3))
    for reach_m in (15, 40, 70, 145):
        fog = rng.uniform([-reach_m, -reach_m, -59.6], [reach_m, reach_m, -55.5], (clutter, 3))
        content, began_s = pcd_bytes(np.r_[ground, fog]), time.process_time()
        found = lidar.find(content, Pose(lat=0, lon=0, height_m=60))
        print(
            f"clutter within {reach_m} m: {time.process_time() - began_s:.1f} s, {len(found.position)} false"
        )
    print(f"the process's peak: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB")


if __name__ == "__main__":
    main()
