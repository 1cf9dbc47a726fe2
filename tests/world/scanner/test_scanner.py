import numpy as np
import pytest

from cgrdqn.model.geodesy import displace
from cgrdqn.perception.lidar.clouds import pcd_bytes
from cgrdqn.protocol.uploads import Pose
from cgrdqn.world.scanner import downward_beams, drone_pose, rays, scan
from cgrdqn.world.scanner.rays import GROUND, Beams, Shape, Solid, cast

EXACT = Beams(2, np.radians(np.linspace(-30, 10, 60)), np.full(60, 720), 100, noise_m=0, dropout=0)


def standing(solid, north_m, east_m, heading_rad=0):
    return Shape("test", solid.length_m, solid.width_m, [solid], 0, north_m, east_m, heading_rad)


def test_a_wall_is_hit_on_its_face_and_hides_what_is_behind():
    wall, hidden = (
        standing(Solid(0, 0, 8, 1, 0, 3), 10, 0, np.pi / 2),
        standing(Solid(0, 0, 2, 2, 0, 1), 20, 0),
    )
    points, hit = cast(EXACT, [hidden, wall], np.random.default_rng(0))
    assert set(hit) == {GROUND, 1}
    np.testing.assert_allclose(points[hit == 1, 0], 9.5, atol=1e-4)
    np.testing.assert_allclose([points[hit == 1, 1].min(), points[hit == 1, 1].max()], [-4, 4], atol=0.1)
    np.testing.assert_allclose(points[hit == GROUND, 2], -2, atol=1e-4)


def test_returns_from_a_ball_and_a_pyramid_lie_on_them():
    ball, pyramid = Solid(0, 0, 2, 2, 0, 2, squareness=1), Solid(0, 0, 4, 4, 0, 2, 0, 0)
    points, hit = cast(EXACT, [standing(ball, -6, 0), standing(pyramid, 0, 7)], np.random.default_rng(0))
    assert np.bincount(hit + 1).min() > 100
    np.testing.assert_allclose(np.linalg.norm(points[hit == 0] - [-6, 0, -1], axis=1), 1, atol=1e-4)
    np.testing.assert_allclose(
        abs(points[hit == 1, :2] - [0, 7]).max(axis=1), -points[hit == 1, 2], atol=1e-4
    )


def test_trying_only_nearby_rays_loses_no_hit(monkeypatch):
    beams, places = downward_beams(20, rays=4000), np.random.default_rng(1).uniform(-25, 25, (12, 3))
    shapes = [standing(Solid(0, 0, 9, 3, 0, 3), *place) for place in [(0.5, 0, 0), (15, 0, 1), *places]]
    beams = Beams(20, beams.elevation_rad, beams.rays, 99, jitter=1, dropout=0)
    _, quick = cast(beams, shapes, np.random.default_rng(0))
    every_pair = np.indices((len(shapes), beams.rays.sum())).reshape(2, -1)
    monkeypatch.setattr(rays, "_pairs_in_view", lambda *_: every_pair)
    np.testing.assert_array_equal(quick, cast(beams, shapes, np.random.default_rng(0))[1])


@pytest.mark.parametrize(
    ("pose", "expected_m"),
    [
        (drone_pose(52, 13), [59, -40, 30]),
        (Pose(lat=-70, lon=179.9999, height_m=60, yaw_deg=90), [40, 30, -59]),
    ],
)
def test_a_vehicle_30_m_north_and_40_m_east_shows_in_the_sensors_axes(pose, expected_m):
    vehicles = displace(np.tile([pose.lat, pose.lon], (2, 1)), np.array([[30, 40], [500, 0]]))
    points = scan(pose, vehicles, np.random.default_rng(0), clutter_per_ha=0)
    raised = points[abs(points[:, np.argmax(np.abs(expected_m))]) < 59.7]
    np.testing.assert_allclose(raised.mean(axis=0), expected_m, atol=1)


def test_a_scan_is_small_and_follows_its_seed():
    stacked = np.array([[52, 13.0]] * 3 + [[np.nan, np.nan]])
    first, again, other = (
        pcd_bytes(scan(drone_pose(52, 13), stacked, np.random.default_rng(seed))) for seed in (0, 0, 1)
    )
    assert first == again != other
    assert 400_000 < len(first) < 500_000
