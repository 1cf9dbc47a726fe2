"""Precision and recall on ray-cast scenes that training never saw, and what a simulated scan costs.

Usage: python benchmarks/perception/lidar_simulated.py
"""

import time

import numpy as np
from lidar_scoring import ENOUGH_RETURNS, Case, by_network, by_rule, described, figures, tuned_rule
from matplotlib.path import Path as Polygon
from scipy.sparse import coo_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from cgrdqn.errors import InputError
from cgrdqn.learning.pointnet_examples import joined, label, scene_of
from cgrdqn.model.geodesy import displace, pairs_within
from cgrdqn.perception.lidar import Lidar
from cgrdqn.perception.lidar.clouds import pcd_bytes
from cgrdqn.perception.lidar.clusters import find_clusters
from cgrdqn.perception.lidar.footprint import footprint_m
from cgrdqn.perception.lidar.ground import level
from cgrdqn.world.scanner import drone_pose, scan

TEST_SCENES, TUNING_SCENES, SCANS = 150, 30, 40


def prepared(split, view, number):
    """A scene's case, its labelled clusters, and which of its vehicles are in the footprint."""
    scene = scene_of(split, view, number)
    cloud = level(scene.points, scene.height_m)
    clusters = find_clusters(cloud)
    returns = np.bincount(scene.vehicle + 1, minlength=len(scene.boxes) + 1)[1:]
    try:
        is_inside = Polygon(footprint_m(cloud)).contains_points(scene.boxes[:, :2])
    except InputError:
        is_inside = None
    case = Case(clusters, scene.boxes, returns, np.ones(len(clusters.points), bool))
    return case, label(scene, clusters), is_inside


def rule_for(view):
    return tuned_rule([prepared("validation", view, number)[0] for number in range(TUNING_SCENES)])


def streets(network, view):
    cases, labelled, inside = zip(*(prepared("test", view, n) for n in range(TEST_SCENES)), strict=True)
    examples = joined(labelled)
    called = network.judge(examples.points, examples.summary)[0] >= network.manifest.threshold
    right = (called & examples.is_vehicle).sum()
    print(f"\nFrom the {view}: {len(called):,} clusters, of which {examples.is_vehicle.sum():,} are vehicles")
    print(
        f"  classifier: precision {right / called.sum():.3f}, recall {right / examples.is_vehicle.sum():.3f}"
    )

    # A scene with no footprint is refused by `Lidar.find`, so it yields nothing to score.
    cases = [case for case, is_inside in zip(cases, inside, strict=True) if is_inside is not None]
    is_inside = np.concatenate([each for each in inside if each is not None])
    returns = np.concatenate([case.returns for case in cases])
    print(
        f"  {TEST_SCENES - len(cases)} of {TEST_SCENES} scenes refused as too sparse. The rest hold "
        f"{len(returns):,} vehicles: {(returns > 0).sum():,} with a return, "
        f"{(returns >= ENOUGH_RETURNS).sum():,} with {ENOUGH_RETURNS}, {is_inside.sum():,} in the footprint"
    )
    rule = rule_for(view)
    for name, outcomes in {
        "PointNet": [by_network(network, case) for case in cases],
        "box rule": [by_rule(rule, case) for case in cases],
    }.items():
        error_m, (precision, recall) = (
            np.concatenate([each for each, _ in outcomes]),
            figures(cases, outcomes),
        )
        found = ~np.isnan(error_m)
        print(
            f"  pipeline, {name}: precision {precision:.3f}, recall {recall:.3f}; "
            f"in the footprint {found[is_inside].mean():.3f}; of any with a return "
            f"{found[returns > 0].mean():.3f}; median error {np.nanmedian(error_m):.2f} m"
        )
    print(f"  the rule: {described(rule)}")


def scans(lidar):
    """The simulator's own path, with 40 vehicles scattered within 95 m."""
    rng, pose, rows = np.random.default_rng(2), drone_pose(52.5, 13.4), []
    here = np.tile([pose.lat, pose.lon], (40, 1))
    for _ in range(SCANS):
        spots = 95 * np.sqrt(rng.random(40)) * np.exp(2j * np.pi * rng.random(40))
        vehicles = displace(here, np.column_stack([spots.real, spots.imag]))
        began_s = time.process_time()
        content = pcd_bytes(scan(pose, vehicles, rng))
        scanned_s = time.process_time()
        found = lidar.find(content, pose)
        costs_ms = 1000 * (scanned_s - began_s), 1000 * (time.process_time() - scanned_s)
        vehicle, detection, _ = pairs_within(vehicles, found.position, 2.5)
        pairs = coo_array((np.ones(len(vehicle)), (vehicle, detection)), (40, len(found.position)))
        right = (maximum_bipartite_matching(pairs.tocsr()) >= 0).sum()
        rows.append([right, len(found.position), len(content) / 1000, *costs_ms])
    right, called, size_kb, scan_ms, find_ms = np.mean(rows, axis=0)
    print(
        f"\nThe simulator's scans: precision {right / called:.3f}, recall {right / 40:.3f}, "
        f"{called - right:.1f} false a scan; {size_kb:.0f} kB, "
        f"{scan_ms:.0f} ms to scan, {find_ms:.0f} ms to search"
    )


if __name__ == "__main__":
    lidar = Lidar()
    streets(lidar.network, "air")
    streets(lidar.network, "road")
    scans(lidar)
