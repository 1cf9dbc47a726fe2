from datetime import datetime

import numpy as np
import pytest

from cgrdqn.errors import InputError
from cgrdqn.model.geodesy import displace, offsets_m
from cgrdqn.perception.camera.view import CameraView
from cgrdqn.protocol.uploads import CameraPose
from cgrdqn.video.control_points import SurveyedGround, read_control_points
from cgrdqn.video.dji_srt import read_srt
from cgrdqn.video.ground import PosedGround
from cgrdqn.video.stabiliser import Placement
from support.needs import real_data
from support.videos import SIZE, camera

HERE = np.array([52.5, 13.4])
DOWN = CameraPose(lat=52.5, lon=13.4, height_m=80.75, fov_deg=90, yaw_deg=90)
"""Half a metre to the pixel, with east at the top."""
SPOTS = np.array([[40.0, 90], [280, 100], [260, 220], [70, 200], [160, 120]])


def test_a_drone_with_no_compass_keeps_north_as_it_turns_and_moves():
    lat, lon = displace(HERE[None], np.array([[0, 40]]))[0]
    moved = DOWN.model_copy(update={"lat": lat, "lon": lon})
    ground = PosedGround(lambda time_s: moved if time_s else DOWN, has_heading=False)
    turned = np.linalg.inv(camera(50) @ camera(shift_px=(0, -80)))
    for time_s, to_first in enumerate([np.eye(3), turned]):
        assert ground.follow(time_s, SIZE, Placement(0, to_first))
        found_m = offsets_m(HERE, ground.positions(np.array([[160.0, 20], [200, 120]])))
        assert found_m == pytest.approx(np.array([[0, 50], [-20, 0]]), abs=0.05)
    assert not ground.follow(2, SIZE, Placement(1, np.eye(3)))


def test_a_cut_is_placed_afresh_only_by_telemetry():
    cut = Placement(1, np.eye(3))
    assert PosedGround(lambda _: DOWN).follow(0, SIZE, cut)
    assert not PosedGround(DOWN).follow(0, SIZE, cut)
    assert not PosedGround(lambda _: None).follow(0, SIZE, cut)


@pytest.mark.parametrize(("pitch_deg", "used"), [(-90, 2), (-90, 3), (-50, 4), (-50, 5)])
def test_control_points_place_pixels_as_the_pose_does(tmp_path, pitch_deg, used):
    view = CameraView(DOWN.model_copy(update={"pitch_deg": pitch_deg}), SIZE)
    path, middle = tmp_path / "points.csv", np.array([[150.0, 160]])
    np.savetxt(
        path, np.hstack([SPOTS, view.positions(SPOTS)])[:used], "%.8f", ",", header="x,y,lat,lon", comments=""
    )
    found = read_control_points(path).positions(middle)
    assert offsets_m(view.positions(middle)[0], found) == pytest.approx(np.zeros((1, 2)), abs=0.05)


@pytest.mark.parametrize(
    ("points_px", "order", "cause"),
    [
        (SPOTS[:1], [0], "expected 2 to"),
        (SPOTS[:3], [1, 0, 2], "disagree"),
        (SPOTS[:4], [1, 0, 2, 3], "mirror or fold"),
        (SPOTS[:4] * [1, -1], [0, 1, 2, 3], "mirror or fold"),
        (np.array([[0.0, 0], [50, 50], [99, 100], [0, 200]]), [0, 1, 2, 3], "near a line"),
    ],
)
def test_control_points_that_cannot_be_right_are_refused(points_px, order, cause):
    with pytest.raises(InputError, match=cause):
        SurveyedGround(points_px, CameraView(DOWN, SIZE).positions(SPOTS[order]))


@pytest.mark.parametrize(
    ("name", "began", "first"),
    [
        ("MAVIC3_first300.srt", "2021-12-25 12:27:52.373", (3.41531, -3.3744, -2.4, {"focal_mm": 24})),
        ("air2s.srt", "2022-08-07 13:40:40.774", (41.424724, 2.234156, 117, {"focal_mm": 24})),
        ("mavic_air2.srt", "2022-05-01 15:01:58.531", (41.420684, 2.162162, 27.3, {"focal_mm": 24})),
        ("broken_incomplete.SRT", "2017-07-03 10:15:02", (-34.7383, -58.4563, 20.1, {})),
        ("matrice_300.srt", "2022-06-21 16:06:17", (36.6146, -6.112, 0.3, {})),
        ("mavic_mini.SRT", None, (48.0771, -121.7458, 200.7, {})),
        ("mavic_pro.SRT", "2017-08-05 14:11:50", (-20.2533, 149.0251, 1.9, {})),
        (
            "p4_rtk.SRT",
            None,
            (-34.237922, -58.851745, 85.8, {"pitch_deg": -24.4, "roll_deg": 0, "yaw_deg": 110.4}),
        ),
    ],
)
def test_each_dialect_of_srt(name, began, first):
    flight, (lat, lon, height_m, more) = read_srt(real_data(f"dji-srt/{name}")), first
    assert flight.began == (began and datetime.fromisoformat(began))
    assert flight.cues[0] == {"lat": lat, "lon": lon, "height_m": height_m} | more


def test_a_pose_is_given_only_with_a_fix_aloft_and_lately(tmp_path):
    cue = "{0}\n00:00:0{0},000 --> 00:00:0{0},033\n[focal_len: 24.00] [latitude: {1}] [longtitude: {1}] "
    cue += "[rel_alt: {2} abs_alt: 900] [gb_yaw: -125.5 gb_pitch: -63.1 gb_roll: 0.0]\n\n"
    path = tmp_path / "v.srt"
    path.write_text(cue.format(0, 0, 50) + cue.format(1, 45, 1.2) + cue.format(2, 45, 70))
    poses = [read_srt(path).pose_at(time_s, (3840, 2160), {"roll_deg": 2}) for time_s in (0, 1, 2, 60)]
    assert [pose and pose.height_m for pose in poses] == [None, None, 70, None]
    assert (poses[2].yaw_deg, poses[2].pitch_deg, poses[2].roll_deg) == (-125.5, -63.1, 2)
    assert poses[2].fov_deg == pytest.approx(71.6, abs=0.1)
    path.write_text(cue.format(0, 0, 50))
    with pytest.raises(InputError, match="no DJI telemetry with a position"):
        read_srt(path)
