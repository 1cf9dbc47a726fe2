"""The scene is generated with CARLA's left-handed axes written out, and none of our pose code."""

import json
import pickle
import shutil
from random import Random

import numpy as np
import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.evaluation.airv2x.reader import read_moment
from cgrdqn.perception.lidar.clouds import pcd_bytes
from cgrdqn.world.scanner import downward_beams
from cgrdqn.world.scanner.rays import cast
from cgrdqn.world.scanner.shapes import draw_shape
from cgrdqn_cli.main import app
from support.detectors import frame_with, tiny_detector

GROUND_M, HEIGHT_M, FOCAL_PX, SIZE_PX = 30, 40, 168, (480, 360)
CARS_M = np.array([(108, -47), (92, -62), (117, -33), (96, -38), (126, -55), (111, -66)], float)
DRONES = {"agent_000007": (100, -50, 30), "agent_000012": (115, -45, 250)}
"""x, y and yaw."""


def carla_axes(roll_deg, yaw_deg, pitch_deg):
    """The sensor's forward, right and up as columns."""
    angles = np.radians([roll_deg, yaw_deg, pitch_deg])
    (cr, cy, cp), (sr, sy, sp) = np.cos(angles), np.sin(angles)
    return np.array(
        [
            [cp * cy, cy * sp * sr - sy * cr, -cy * sp * cr - sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, -sy * sp * cr + cy * sr],
            [sp, -cp * sr, cp * cr],
        ]
    )


def object_entry(x, y, kind=1):
    """Heading along y, with its middle a metre ahead of its location."""
    location = [x, y - 1, GROUND_M, 0, 90, 0]
    return {"location": location, "center": [1, 0, 0.75], "extent": np.array([2.2, 0.9, 0.75]), "class": kind}


def write_drone(folder, x, y, yaw_deg):
    own = [x, y, GROUND_M + HEIGHT_M + 1, 4, yaw_deg, 0]
    intrinsic = np.array([[FOCAL_PX, 0, SIZE_PX[0] / 2], [0, FOCAL_PX, SIZE_PX[1] / 2], [0, 0, 1]])
    metadata = {
        "agent_type": "drone",
        "odometry": {"ego_pos": own},
        "bev_camera": {"cords": [0, 0, -1, 0, 0, -85], "intrinsic": intrinsic},
        "lidar": {"lidar_pose": [0, 0, -1, 0, 0, 0]},
    }
    folder.mkdir(parents=True)
    (folder / "metadata.pkl").write_bytes(pickle.dumps(metadata))
    offsets_m = CARS_M - (x, y)
    seen = np.column_stack([offsets_m, np.full(len(CARS_M), 0.75 - HEIGHT_M)]) @ carla_axes(4, yaw_deg, -85)
    cars_px = np.divide(SIZE_PX, 2) + FOCAL_PX * seen[:, 1:] * (1, -1) / seen[:, :1]
    # The cameras miss the first car, and the LiDARs the last.
    (folder / "bev_camera.png").write_bytes(frame_with(cars_px[1:], SIZE_PX))
    car = draw_shape({"car": 1}, Random(1))._replace(dark=0, heading_rad=np.pi / 2)
    cars = [car._replace(north_m=north_m, east_m=east_m) for north_m, east_m in offsets_m[:-1]]
    points, _ = cast(downward_beams(HEIGHT_M, 50, 20_000), cars, np.random.default_rng(0))
    (folder / "lidar.pcd").write_bytes(pcd_bytes(points @ carla_axes(4, yaw_deg, 0)))


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    moment = tmp_path_factory.mktemp("airv2x") / "timestamp_000000"
    for name, place in DRONES.items():
        write_drone(moment / name, *place)
    (moment / "agent_000020").mkdir()
    (moment / "agent_000020/metadata.pkl").write_bytes(pickle.dumps({"agent_type": "rsu"}))
    objects = [*(object_entry(x, y) for x, y in CARS_M), object_entry(500, 0), object_entry(101, -51, kind=9)]
    (moment / "objects.pkl").write_bytes(pickle.dumps(dict(enumerate(objects))))
    return moment.parent


@pytest.fixture
def scene(generated, tmp_path):
    return shutil.copytree(generated, tmp_path / "scene")


def run(scene, *options):
    command = ["airv2x", scene, "--radius-m", 30, *options]
    return CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)


def test_fusion_finds_each_car_once_though_each_modality_misses_one(scene, tmp_path):
    shutil.copytree(scene / "timestamp_000000", scene / "timestamp_000001")
    report = json.loads(run(scene, "--detector", tiny_detector(tmp_path / "model.onnx"), "--json").stdout)
    assert (report["timestamps"], report["frames"], report["set_aside"]) == (2, {"rgb": 4, "lidar": 4}, [])
    rows = {row["sensors"]: row for row in report["results"]}
    for sensors, detected in {"rgb": 10, "lidar": 10, "fused": 12}.items():
        expected = {"present": 12, "detected": detected, "precision": 1, "recall": detected / 12}
        assert rows[sensors].items() >= (expected | {"sites_known": 4, "true_count": 12}).items()
    assert rows["fused"]["count"] == pytest.approx(12, rel=0.15)


def test_a_frame_that_cannot_be_read_is_set_aside_and_named(scene):
    (scene / "timestamp_000000/agent_000007/lidar.pcd").write_bytes(b"")
    result = run(scene)
    assert "Frames set aside: 1" in result.stderr
    assert "agent_000007/lidar.pcd: the cloud is empty" in result.stderr
    assert [line.split()[:2] for line in result.stdout.strip().splitlines()[1:]] == [["lidar", "6"]]
    (scene / "timestamp_000000/agent_000012/lidar.pcd").unlink()
    with pytest.raises(InputError, match="no frame was usable"):
        run(scene)


def test_with_no_objects_every_detection_is_false(scene):
    (scene / "timestamp_000000/objects.pkl").write_bytes(pickle.dumps({}))
    [row] = json.loads(run(scene, "--json").stdout)["results"]
    assert (row["detected"], row["precision"], row["recall"], row["count_error"]) == (5, 0, None, None)


def test_heights_are_above_the_street(generated):
    drone = read_moment(generated / "timestamp_000000").drones[1]
    assert (drone.camera_pose.height_m, drone.lidar_pose.height_m) == (HEIGHT_M, HEIGHT_M)
    assert drone.camera_pose.fov_deg == pytest.approx(110, abs=0.1)


def endless():
    rows = [0.0]
    for _ in range(30):
        rows = [rows] * 6
    return rows


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("objects.pkl", {3: print}, "it names 'builtins.print'"),
        ("objects.pkl", [], "expected a dictionary"),
        ("objects.pkl", {3: {"class": 1}}, "object 3: location: missing"),
        ("objects.pkl", {3: object_entry(np.nan, 0)}, "object 3: location: expected 6 numbers"),
        ("objects.pkl", {3: {"class": 1, "location": endless()}}, "expected 6 numbers"),
        ("agent_000020/metadata.pkl", {"agent_type": "boat"}, "agent_type: expected"),
        ("agent_000020/metadata.pkl", {"agent_type": "drone"}, "odometry.ego_pos: missing"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named_with_its_cause(scene, file, content, cause):
    (scene / "timestamp_000000" / file).write_bytes(pickle.dumps(content))
    with pytest.raises(InputError, match=f"{file}: .*{cause}"):
        read_moment(scene / "timestamp_000000")


def test_a_folder_that_is_no_scene_is_refused(tmp_path):
    with pytest.raises(InputError, match="not an AirV2X scene"):
        run(tmp_path)
