from collections import defaultdict

import numpy as np
import pytest

from cgrdqn.perception.camera.boxes import Boxes
from cgrdqn.video.sightings import sightings_of, without_parts
from cgrdqn.video.tracker import Tracker
from support.needs import real_data

PX_A_METRE = 10


def boxes_of(centres_px, sides_px=(45, 20), confidence=0.8):
    centres_px, half = np.reshape(centres_px, (-1, 2)), np.divide(sides_px, 2)
    corners = np.hstack([centres_px - half, centres_px + half])
    return Boxes(corners, np.broadcast_to(confidence, len(corners)), np.zeros(len(corners), int))


def ids_given(frames, size_px=(1000, 1000)):
    """Frames are a time, vehicles' names and their boxes. Returns each name's track ids."""
    tracker, given = Tracker(), defaultdict(set)
    for time_s, names, boxes in frames:
        ids = tracker.update(time_s, sightings_of(boxes, boxes.kind, size_px, np.eye(3)))[0]
        for name, track in zip(names, ids.tolist(), strict=True):
            given[name] |= {track} - {-1}
    return given


def share_followed(given):
    """The share of vehicles that have one id, which no other has."""
    every = [track for ids in given.values() for track in ids]
    return np.mean([len(ids) == 1 and every.count(min(ids)) == 1 for ids in given.values()])


@pytest.mark.parametrize(
    ("fps", "speed_m_s", "bearing_deg"), [(5, 30, 0), (5, 30, 45), (3, 25, 0), (3, 14, 45)]
)
def test_a_full_road_is_followed_though_no_box_overlaps_its_last(fps, speed_m_s, bearing_deg):
    rng, along = np.random.default_rng(1), np.exp(1j * np.radians(bearing_deg))
    lane = np.repeat(np.arange(-3, 3) + 0.5, 10)
    passes_s = rng.uniform(1.2, 2.5, (6, 10)).cumsum(axis=1).ravel() + 3
    velocity_m_s = np.sign(lane) * speed_m_s * (1.05 - 0.05 * np.abs(lane))
    sides_px = 45 * np.abs([along.real, along.imag]) + 18 * np.abs([along.imag, along.real])
    frames = []
    for time_s in np.arange(0, 32, 1 / fps):
        at_m = (velocity_m_s * (time_s - passes_s) + 3.5j * lane) * along
        seen = np.flatnonzero((np.abs(at_m) < 47) & (rng.random(60) > 0.05))
        centres_px = 500 + PX_A_METRE * at_m[seen].view(float) + rng.normal(0, 1.5, 2 * len(seen))
        frames.append((time_s, seen, boxes_of(centres_px, sides_px)))
    assert share_followed(ids_given(frames)) >= 0.95


def drive(x_px, is_seen, seconds=9):
    return [(t, ["car"], boxes_of([x_px(t), 500])) for t in np.arange(0, seconds, 0.2) if is_seen(t)]


def test_a_track_broken_under_a_bridge_is_joined():
    assert ids_given(drive(lambda t: 50 + 120 * t - 4 * t**2, lambda t: not 3 < t < 6)) == {"car": {1}}


def test_a_car_that_comes_the_other_way_is_not_joined_to_one_that_vanished():
    frames = drive(lambda t: 100 + 100 * t if t < 4 else 1100 - 100 * t, lambda t: not 3 < t < 5)
    assert ids_given(frames) == {"car": {1, 2}}


def test_flickers_and_weak_boxes_alone_make_no_track():
    weak = [(t / 5, ["shadow"], boxes_of([100, 100], confidence=0.15)) for t in range(20)]
    assert ids_given(weak) == {"shadow": set()}
    assert ids_given(drive(lambda _: 100, lambda t: t < 0.3)) == {"car": set()}


def test_a_confirmed_track_reports_its_first_points_and_its_usual_class():
    tracker, points = Tracker(), []
    for n, vehicle_class in enumerate([1, 0, 1, 1, 0]):
        seen = sightings_of(boxes_of([100 + 10 * n, 100]), np.array([vehicle_class]), (999, 999), np.eye(3))
        points += tracker.update(n / 5, seen)[1]
    assert [(point.x_px, point.vehicle_class) for point in points] == [
        (x, "truck") for x in range(100, 150, 10)
    ]


def test_a_lorrys_cab_is_dropped_but_a_car_beside_a_slanting_bus_is_not():
    corners = np.array([[0, 0, 120, 30], [85, 1, 120, 29], [200, 0, 300, 100], [250, 5, 295, 50]], float)
    kept = without_parts(Boxes(corners, np.array([0.8, 0.5, 0.8, 0.5]), np.arange(4)))
    assert kept.kind.tolist() == [0, 2, 3]


def test_at_five_frames_a_second_it_agrees_with_geo_trax_at_thirty():
    rows = np.loadtxt(
        real_data("songdo-boxes/U_video_cut.txt"), delimiter=",", usecols=(0, 1, 6, 7, 8, 9, 11)
    )
    sampled = ((frame / 30, rows[rows[:, 0] == frame]) for frame in range(0, 150, 6))
    frames = [(t, each[:, 1], boxes_of(each[:, 2:4], each[:, 4:6], each[:, 6])) for t, each in sampled]
    given = {name: ids for name, ids in ids_given(frames, (3840, 2160)).items() if ids}
    assert len(given) > 130
    assert share_followed(given) >= 0.98
