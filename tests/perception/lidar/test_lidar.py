import numpy as np
import pytest
from matplotlib.path import Path as Polygon

from cgrdqn.errors import InputError
from cgrdqn.learning.pointnet_examples import examples_of, joined, scene_of
from cgrdqn.model.geodesy import displace, pairs_within
from cgrdqn.perception.lidar import Lidar
from cgrdqn.perception.lidar.clouds import check_cloud, pcd_bytes, read_cloud
from cgrdqn.perception.lidar.footprint import footprint_m
from cgrdqn.perception.lidar.ground import level
from cgrdqn.perception.lidar.pointnet import SHIPPED
from cgrdqn.perception.poses import to_north_east_up
from cgrdqn.protocol.uploads import Pose
from cgrdqn.scheduling import policy
from cgrdqn.world.scanner import drone_pose, scan
from cgrdqn.world.scanner.rays import Beams, Shape, Solid, cast
from support.needs import real_data

POSE, LEVEL = drone_pose(52.5, 13.4), Pose(lat=52.5, lon=13.4, height_m=60)
SCATTERED_M = np.array([[north, east] for north in range(-50, 70, 22) for east in range(-62, 50, 22)])


@pytest.fixture(scope="module")
def lidar():
    return Lidar()


def on_earth(north_east_m):
    return displace(np.tile([POSE.lat, POSE.lon], (len(north_east_m), 1)), np.array(north_east_m, float))


def scanned(north_east_m, pose=POSE, **options):
    return scan(pose, on_earth(np.reshape(north_east_m, (-1, 2))), np.random.default_rng(0), **options)


def share_found(north_east_m, found):
    return len(set(pairs_within(on_earth(north_east_m), found.position, 1.5)[0])) / len(north_east_m)


def in_footprint(found, north_east_m):
    return Polygon(found.footprint).contains_points(on_earth(north_east_m)).tolist()


@pytest.mark.parametrize("angles", [{}, {"yaw_deg": 130, "pitch_deg": -35, "roll_deg": 20}])
def test_vehicles_among_clutter_are_found_where_they_stand(lidar, angles):
    pose = POSE.model_copy(update=angles)
    found = lidar.find(pcd_bytes(scanned(SCATTERED_M, pose)), pose)
    assert share_found(SCATTERED_M, found) > 0.85
    assert len(found.position) < 1.15 * len(SCATTERED_M)
    assert ((found.confidence > 0) & (found.confidence <= 1)).all()


def test_a_queue_in_three_lanes_is_told_apart(lidar):
    queue_m = [[7 * place, 3.3 * lane + 20] for place in range(-5, 5) for lane in range(3)]
    found = lidar.find(pcd_bytes(scanned(queue_m, clutter_per_ha=0)), POSE)
    assert share_found(queue_m, found) > 0.8
    assert len(found.position) <= len(queue_m)


def test_vehicles_on_top_of_one_another_count_once(lidar):
    found = lidar.find(pcd_bytes(scanned([[10, 10]] * 2, clutter_per_ha=0)), POSE)
    assert len(found.position) == 1


@pytest.mark.parametrize("rise", [lambda ahead_m: 0.15 * ahead_m, lambda ahead_m: 3 * np.sin(ahead_m / 40)])
def test_slopes_hills_and_a_wrong_height_do_no_harm(lidar, rise):
    points = scanned(SCATTERED_M, LEVEL, clutter_per_ha=0)
    points[:, 2] += rise(points[:, 0])
    found = lidar.find(pcd_bytes(points), LEVEL.model_copy(update={"height_m": 35}))
    assert share_found(SCATTERED_M, found) > 0.85
    assert len(found.position) <= len(SCATTERED_M)


def test_a_road_on_a_bank_is_ground_and_so_are_the_fields_below_it():
    beams = Beams(4.25, np.radians(np.linspace(-25, 2, 48)), np.full(48, 600), 100)
    bank = Shape("bank", 300, 20, [Solid(0, 0, 300, 20, 0, 2.5, top_width=0.5)])
    car = Shape("car", 4, 2, [Solid(0, 0, 4, 2, 2.7, 4)], north_m=12)
    points, hit = cast(beams, [bank, car], np.random.default_rng(0))
    height_m = level(points, 1.75).points[:, 2]
    assert np.mean(abs(height_m[hit == 0]) < 0.3) > 0.85
    assert np.mean(abs(height_m[hit == -1]) < 0.3) > 0.95
    assert height_m[hit == 1].max() == pytest.approx(1.5, abs=0.2)


@pytest.mark.parametrize("height_m", [1.8, 60])
@pytest.mark.parametrize("depths_m", [(0.4, 0.9), (0.3, 5)], ids=str)
@pytest.mark.parametrize("where", ["scattered", "a puddle"])
def test_returns_from_under_the_road_leave_the_ground_where_it_is(height_m, depths_m, where):
    rng, road = (
        np.random.default_rng(0),
        Beams(1.8, np.radians(np.linspace(-25, 2, 64)), np.full(64, 900), 60),
    )
    points = cast(road, [], rng)[0] if height_m < 10 else scanned([], LEVEL, clutter_per_ha=0)
    in_puddle = (abs(points[:, :2] - [9, 1]) < [2.5, 1.5]).all(axis=1)
    is_echo = in_puddle if where == "a puddle" else rng.random(len(points)) < 0.03
    points[is_echo, 2] -= rng.uniform(*depths_m, is_echo.sum())
    cloud = level(points, height_m)
    assert np.mean(abs(cloud.points[~is_echo, 2]) < 0.3) > 0.999
    assert cloud.sensor_height_m == pytest.approx(height_m, abs=0.15)


def test_empty_ground_has_no_vehicles_and_a_footprint_as_wide_as_the_scan(lidar):
    found = lidar.find(pcd_bytes(scanned([], clutter_per_ha=0)), POSE)
    assert found.position.shape == (0, 2)
    assert in_footprint(found, [[0, 0], [90, 0], [-62, -62], [0, 106]]) == [True, True, True, False]


@pytest.mark.parametrize("spoilt", ["sparse", "a terrace"])
def test_the_footprint_leaves_out_where_a_car_would_be_missed(lidar, spoilt):
    points = scanned([], LEVEL, clutter_per_ha=0)
    is_north = points[:, 0] > 20
    if spoilt == "sparse":
        points = points[~is_north | (np.arange(len(points)) % 4 == 0)]
    else:
        points[is_north, 2] += 1.5
    found = lidar.find(pcd_bytes(points), LEVEL)
    assert in_footprint(found, [[10, 0], [-80, 0], [0, 80], [30, 0]]) == [True, True, True, False]


def test_from_the_road_the_footprint_spans_the_gaps_between_rings_and_ends_at_a_wall():
    beams = Beams(1.8, np.radians(np.linspace(-25, 2, 32)), np.full(32, 900), 100)
    wall = Shape("wall", 1, 200, [Solid(0, 0, 1, 200, 0, 5)], north_m=14)
    corners_m = footprint_m(level(cast(beams, [wall], np.random.default_rng(0))[0], 1.8))
    assert Polygon(corners_m).contains_points([[8, 0], [-30, 0], [18, 0]]).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda points: points[:, ::-1], "no ground"),
        (lambda points: points * [1, 1, -1], "no ground below"),
        (lambda points: points / 0.3048, "its pose says 60 m"),
        (lambda points: points[::7], "too sparse"),
        (lambda points: points * np.nan, "only 0 points"),
    ],
    ids=["sideways", "upside down", "feet", "sparse", "no returns"],
)
def test_a_cloud_that_cannot_be_searched_is_not_taken_for_an_empty_road(lidar, spoil, cause):
    with pytest.raises(InputError, match=cause):
        lidar.find(pcd_bytes(spoil(scanned(SCATTERED_M, LEVEL))), LEVEL)


def test_a_cloud_with_too_much_above_the_ground_is_refused(lidar):
    fog = np.random.default_rng(0).uniform([-60, -60, -59.5], [60, 60, -56], (170_000, 3))
    with pytest.raises(InputError, match="too cluttered"):
        lidar.find(pcd_bytes(np.r_[scanned([], LEVEL), fog]), LEVEL)


@pytest.mark.parametrize("view", ["air", "road"])
def test_the_shipped_network_fits_todays_features(lidar, view):
    examples = joined([examples_of(scene_of("test", view, number)) for number in range(6)])
    score, shift_m = lidar.network.judge(examples.points, examples.summary)
    called, truth = score >= lidar.network.manifest.threshold, examples.is_vehicle
    assert min(truth[called].mean(), called[truth].mean()) > 0.85
    assert np.median(np.linalg.norm(shift_m - examples.shift_m, axis=1)[truth]) < 0.4


def test_splits_share_no_scene():
    heights_m = {scene_of(split, "road", 0).height_m for split in ("training", "validation", "test")}
    assert len(heights_m) == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"junk", "not an ONNX network"),
        (policy.SHIPPED.read_bytes, "not a cgrdqn PointNet"),
        (lambda: SHIPPED.read_bytes().replace(b".format\x12\x011", b".format\x12\x019"), "format 9"),
        (lambda: SHIPPED.read_bytes().replace(b'"to_up"', b'"to_us"'), "other features"),
        (lambda: SHIPPED.read_bytes().replace(b'"threshold":0', b'"threshold":7'), "bad manifest"),
    ],
    ids=["junk", "a policy", "format", "features", "threshold"],
)
def test_another_model_file_is_refused(tmp_path, content, cause):
    (tmp_path / "model.onnx").write_bytes(content())
    with pytest.raises(InputError, match=cause):
        Lidar(tmp_path / "model.onnx")


@pytest.mark.parametrize("frame", [6, 8, 9, 10, 16, 18, 23, 27])
def test_in_a_real_frame_the_road_just_ahead_is_ground(frame):
    content = (real_data("kitti") / "velodyne" / f"{frame:06}.bin").read_bytes()
    check_cloud(content, "application/x-kitti-bin")
    ahead_m, aside_m, height_m = level(read_cloud(content) @ to_north_east_up(LEVEL).T, 1.73).points.T
    assert abs(np.median(height_m[(abs(aside_m) < 1) & (abs(ahead_m - 6) < 2)])) < 0.3
