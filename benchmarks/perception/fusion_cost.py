"""Processor time and peak memory of one call of `fuse`, on a large fleet and on the worst inputs we know.

Usage: python benchmarks/perception/fusion_cost.py
"""

import time
import tracemalloc
from dataclasses import replace

import numpy as np

from cgrdqn.model.geodesy import displace
from cgrdqn.perception.fusion import Scene, fuse
from cgrdqn.perception.scans import Detections, Scan

RNG = np.random.default_rng(0)


def placed(north_east_m):
    return displace(np.tile([52.43, 13.54], (len(north_east_m), 1)), north_east_m)


def scene_of(sites_m):
    return Scene(placed(sites_m), np.full(len(sites_m), 50.0), np.full(2, 80.0), np.full(2, 0.5))


def city(spread_s, copies=1, footprints=False):
    """250 sites 200 m apart with 20 vehicles each, and 750 of 1,000 drones on, with both sensors."""
    sites_m = 200.0 * np.column_stack(np.divmod(np.arange(250), 16))
    cars_m = sites_m.repeat(20, axis=0) + RNG.uniform(-35, 35, (5_000, 2))
    velocity_m_s, scans = RNG.normal(0, 7, cars_m.shape), []
    for drone, over_m in enumerate(sites_m.repeat(3, axis=0) + RNG.uniform(-45, 45, (750, 2))):
        time_s = RNG.uniform(0, spread_s)
        now_m, origin = cars_m + velocity_m_s * time_s, tuple(placed(over_m[None])[0].tolist())
        quality = 0.85 * np.exp(-((now_m - over_m) ** 2).sum(axis=1) / 2 / 80**2)
        footprint = None
        if footprints:
            quality = 0.85 * (np.abs(now_m - over_m) < 90).all(axis=1)
            footprint = placed(over_m + 90 * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]))
        for modality in ("rgb", "lidar"):
            seen_m = RNG.normal(now_m[RNG.random(len(now_m)) < quality], 1)
            found = Detections(placed(seen_m), np.full(len(seen_m), 0.8), None, footprint)
            scans += [Scan(f"d{drone}", modality, time_s, origin, 0.85, found)] * copies
    return scans, scene_of(sites_m)


def heap(scatter_m, sites_apart_m):
    """2,000 drones over 2,000 sites, each with 2,000 detections around one point."""
    sites_m = sites_apart_m * np.column_stack(np.divmod(np.arange(2_000), 45))
    scans = []
    for drone, origin in enumerate(placed(sites_m)):
        position = origin + RNG.normal(0, scatter_m / 111_000, (2_001, 2))
        found = Detections(position[1:] + position[0] - origin, np.full(2_000, 0.8))
        scans.append(Scan(f"d{drone}", "rgb", RNG.uniform(0, 2), tuple(origin.tolist()), 0.85, found))
    return scans, scene_of(sites_m)


CASES = {
    "city, at one moment": lambda: city(0),
    "city, over 2 s without velocities": lambda: city(2),
    "the same, each scan sent three times": lambda: city(2, copies=3),
    "the same, with footprints": lambda: city(2, footprints=True),
    "4 million detections at one point": lambda: heap(0, 0.0),
    "4 million within a metre": lambda: heap(0.2, 0.001),
    "4 million over a city": lambda: heap(20, 100.0),
    "4 million that could all stand there": lambda: heap(60, 100.0),
}

if __name__ == "__main__":
    for name, make in CASES.items():
        (scans, scene), spent_s = make(), []
        while len(spent_s) < 15 and sum(spent_s) < 1:
            start_s = time.process_time()
            figures = fuse(scans, replace(scene))
            spent_s.append(time.process_time() - start_s)
        tracemalloc.start()
        fuse(scans, scene)
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        detections = sum(len(scan.detections.position) for scan in scans)
        print(
            f"{name:38} {len(scans):5} scans {detections:8} detections {len(figures):4} figures "
            f"{1000 * np.median(spent_s):6.0f} ms {peak_mb:5.0f} MB",
            flush=True,
        )
