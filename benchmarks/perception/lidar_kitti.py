"""The shipped PointNet on real frames, beside a rule on box size alone.

Usage: python benchmarks/perception/lidar_kitti.py FOLDER

FOLDER holds velodyne/, label_2/ and calib/ of the KITTI object benchmark (Geiger, Lenz and Urtasun).
Only the front camera's view is labelled, so only detections there can be false.
"""

import sys
import time
from pathlib import Path

import numpy as np
from lidar_scoring import ENOUGH_RETURNS, Case, by_network, by_rule, described, figures, tuned_rule, within
from lidar_simulated import rule_for

from cgrdqn.perception.lidar import Lidar
from cgrdqn.perception.lidar.clouds import read_cloud
from cgrdqn.perception.lidar.clusters import find_clusters
from cgrdqn.perception.lidar.ground import REACH_M, level
from cgrdqn.perception.poses import to_north_east_up
from cgrdqn.protocol.uploads import Pose

POSE = Pose(lat=49, lon=8.4, height_m=1.73)
VEHICLES, UNJUDGED = ("Car", "Van", "Truck"), ("Tram", "Misc")
IMAGE_WIDTH = 1242


def calibration(path):
    """From north, east and up: (4, 4) to the rectified camera's axes, and (3, 4) to its pixels."""
    rows = dict(line.split(":") for line in path.read_text().strip().splitlines())
    rectify, to_camera, to_image = (
        np.array(rows[name].split(), float).reshape(3, -1) for name in ("R0_rect", "Tr_velo_to_cam", "P2")
    )
    matrix = np.vstack([rectify @ to_camera, [0, 0, 0, 1]])
    matrix[:3, :3] = matrix[:3, :3] @ to_north_east_up(POSE).T
    return matrix, to_image @ matrix


def boxes_of(labels, kinds, to_camera):
    """(V, 5) as a Case has them, and (V, 2) the heights of their bottoms and tops."""
    table = np.reshape([row[8:15] for row in labels if row[0] in kinds], (-1, 7)).astype(float)
    height_m, width_m, length_m, x, y, z, turn = table.T
    back = np.linalg.inv(to_camera)
    north_m, east_m, up_m, _ = back @ [x, y, z, np.ones(len(x))]
    ahead = back[:3, :3] @ [np.cos(turn), 0 * turn, -np.sin(turn)]
    boxes = np.column_stack([north_m, east_m, length_m, width_m, np.arctan2(ahead[1], ahead[0])])
    return boxes, np.column_stack([up_m, up_m + height_m])


def case_of(cloud_path):
    folder, name = cloud_path.parents[1], f"{cloud_path.stem}.txt"
    to_camera, to_image = calibration(folder / "calib" / name)
    labels = [line.split() for line in (folder / "label_2" / name).read_text().strip().splitlines()]
    points = read_cloud(cloud_path.read_bytes()) @ to_north_east_up(POSE).T
    cloud = level(points, POSE.height_m)
    clusters = find_clusters(cloud)

    boxes, heights_m = boxes_of(labels, VEHICLES, to_camera)
    is_level_with = (points[:, 2] > heights_m[:, :1] + 0.1) & (points[:, 2] < heights_m[:, 1:] + 0.1)
    returns = (within(points[:, :2], boxes, 0.1) & is_level_with).sum(axis=1)

    # Each cluster's mean, with its height as the sensor gave it, is what the camera sees of it.
    kept = points[(abs(points[:, :2]) < REACH_M).all(axis=1)][clusters.source]
    means = clusters.members @ kept / clusters.members.sum(axis=1)[:, None]
    u, v, depth = to_image @ np.column_stack([means, np.ones(len(means))]).T
    u, v = u / depth, v / depth
    is_judged = (depth > 0) & (u >= 0) & (u < IMAGE_WIDTH)
    for left, top, right, bottom in (map(float, row[4:8]) for row in labels if row[0] == "DontCare"):
        is_judged &= ~((u > left) & (u < right) & (v > top) & (v < bottom))
    is_judged &= ~within(clusters.middle_m, boxes_of(labels, UNJUDGED, to_camera)[0], 0.5).any(axis=0)
    return Case(clusters, boxes, returns, is_judged)


def main(folder):
    lidar, paths = Lidar(), sorted((folder / "velodyne").glob("*.bin"))
    if not paths:
        sys.exit(f"{folder}: no velodyne/*.bin")
    cases = [case_of(path) for path in paths]
    counts = np.concatenate([case.returns for case in cases]) >= ENOUGH_RETURNS
    print(
        f"{len(cases)} frames, {len(counts)} vehicles, {counts.sum()} with {ENOUGH_RETURNS} returns or more\n"
    )
    rules = {"tuned on simulated roads": rule_for("road"), "tuned on these very frames": tuned_rule(cases)}
    contenders = {"PointNet": [by_network(lidar.network, case) for case in cases]}
    contenders["PointNet, scores of 0.9 up"] = [by_network(lidar.network, case, 0.9) for case in cases]
    contenders |= {f"box rule, {how}": [by_rule(rule, case) for case in cases] for how, rule in rules.items()}
    print("| | found | false | precision | recall | recall of all | median error, m |\n" + "| --- " * 7 + "|")
    for name, outcomes in contenders.items():
        error_m, false = np.concatenate([each for each, _ in outcomes]), sum(each for _, each in outcomes)
        found, (precision, recall) = ~np.isnan(error_m), figures(cases, outcomes)
        shares = f"{precision:.2f} | {recall:.2f} | {found.mean():.2f}"
        print(f"| {name} | {found.sum()} | {false} | {shares} | {np.nanmedian(error_m):.2f} |")
    for how, rule in rules.items():
        print(f"\nThe rule {how}: {described(rule)}")
    began_s = time.process_time()
    for path in paths:
        lidar.find(path.read_bytes(), POSE)
    print(f"\n{1000 * (time.process_time() - began_s) / len(paths):.0f} ms a frame")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
