from dataclasses import replace

import numpy as np
import pytest

from cgrdqn.model.geodesy import displace, pairs_within
from cgrdqn.model.vehicles import VEHICLE_CLASSES
from cgrdqn.perception.fusion import Scene, fuse, fuse_and_judge, merged_vehicles
from cgrdqn.perception.fusion.screening import screen
from cgrdqn.perception.fusion.views import spread_points
from cgrdqn.perception.lidar import Lidar
from cgrdqn.perception.lidar.clouds import pcd_bytes
from cgrdqn.perception.scans import Detections, Scan
from cgrdqn.world import scanner

BERLIN = 52.43, 13.54
SQUARE = [(-70, -70), (-70, 70), (70, 70), (70, -70)]
QUEUE = np.array([(6.0 * place, 3.0 * lane) for place in range(-4, 5) for lane in range(3)])


def at(north_east_m, centre=BERLIN):
    offsets = np.array(north_east_m, float).reshape(-1, 2)
    return displace(np.tile(centre, (len(offsets), 1)), offsets)


def scene(sites=((0, 0),), radius_m=50.0, omega=(0.5, 0.5), centre=BERLIN):
    radii = np.broadcast_to(radius_m, len(sites)).astype(float)
    return Scene(at(sites, centre), radii, np.array([80.0, 80.0]), np.array(omega))


def scan(drone, cars, time_s=0.0, strength=0.95, over=(0, 0), velocity=None, footprint=None, centre=BERLIN):
    position = at(cars, centre)
    velocity = None if velocity is None else np.broadcast_to(velocity, position.shape).astype(float)
    found = Detections(position, np.full(len(position), 0.8), velocity, footprint and at(footprint))
    return Scan(drone, "rgb", time_s, over and tuple(at(over, centre)[0]), strength, found)


def only(scans, **options):
    (figure,) = fuse(scans, scene(**options))
    return figure


@pytest.mark.parametrize("centre", [BERLIN, (0, 180), (89.9999, 0)])
def test_three_drones_over_one_car_count_one_car(centre):
    cars = {"a": (5, 5), "b": (6, 4), "c": (4.5, 6)}
    figure = only([scan(drone, [car], centre=centre) for drone, car in cars.items()], centre=centre)
    assert figure.detected == 1
    assert figure.vehicles == pytest.approx(1, abs=0.01)
    assert figure.low <= 1 <= figure.high < 2


def test_a_sensors_repeats_are_no_further_evidence():
    once = scan("a", QUEUE, strength=0.6)
    jittered = [scan("a", QUEUE + 0.1 * step, -0.3 * step, 0.6) for step in (1, 2)]
    assert only([once] * 3) == only([once])
    assert only([once, *jittered]).vehicles == pytest.approx(only([once]).vehicles, rel=0.01)


def test_a_lone_scan_is_corrected_for_its_misses():
    figure = only([scan("a", QUEUE[9:18], strength=0.5)])
    assert figure.vehicles == pytest.approx(18, rel=0.08)
    assert figure.low < 14
    assert figure.high > 22
    assert figure.seen_share == pytest.approx(0.5, abs=0.04)


def test_scans_that_agree_show_that_the_detectors_are_better_than_stated():
    assert only([scan(drone, QUEUE, strength=0.4) for drone in "ab"]).vehicles == pytest.approx(27, abs=0.5)


@pytest.mark.parametrize("noise_m", [0, 0.5, 1])
def test_queued_cars_stay_apart(noise_m):
    rng, counts = np.random.default_rng(1), []
    for _ in range(10):
        cars = [rng.normal(QUEUE, noise_m)[rng.random(27) < 0.7] for _ in "abc"]
        counts.append(only([scan(d, c, strength=0.72) for d, c in zip("abc", cars, strict=True)]).vehicles)
    assert np.mean(counts) == pytest.approx(27, rel=0.06)


@pytest.mark.parametrize("tracked", ["", "b", "abc"])
def test_a_moving_car_counts_once(tracked):
    scans = [
        scan(drone, [(14 * time_s - 14, 0)], time_s, velocity=(14, 0) if drone in tracked else None)
        for drone, time_s in zip("abc", (0, 0.9, 2), strict=True)
    ]
    figure = only(scans)
    assert figure.detected == 1
    assert figure.vehicles == pytest.approx(1, abs=0.08)
    assert figure.speed_m_s == (pytest.approx(14) if tracked else None)
    truth = at([(14 * figure.time_s - 14, 0)])
    assert len(pairs_within(merged_vehicles(scans, scene()).position, truth, 0.2)[0]) == 1


def test_dense_moving_traffic_without_velocities_is_not_merged_away():
    rng, counts = np.random.default_rng(2), []
    for _ in range(20):
        cars = np.column_stack([rng.uniform(-100, 100, 40), rng.choice([-3, 0, 3], 40)])
        scans = []
        for drone, time_s in zip("abc", (0, 1, 2), strict=True):
            now = cars + np.array([14 * time_s, 0])
            seen = rng.random(40) < 0.6 * np.exp(-(now**2).sum(axis=1) / 2 / 80**2)
            scans.append(scan(drone, now[seen], time_s, 0.6))
        figure = only(scans)
        counts.append((figure.vehicles, np.count_nonzero(np.abs(cars[:, 0] + 14 * figure.time_s) < 50)))
    fused, true = np.sum(counts, axis=0)
    assert fused == pytest.approx(true, rel=0.1)


def test_a_long_slot_stands_for_its_best_seen_moment():
    figure = only(
        [scan("a", QUEUE, 0), scan("b", [(0, 0)], 100), scan("c", [(0, 0)], 101), scan("d", [], 290)]
    )
    assert figure.detected == 1
    assert figure.time_s in (100, 101)


def test_what_good_scans_do_not_confirm_is_doubted():
    scans = [scan("a", [*QUEUE, (0, -20)]), scan("b", QUEUE), scan("c", QUEUE)]
    figure, merged = only(scans), merged_vehicles(scans, scene())
    assert figure.detected == 28
    assert 27 < figure.vehicles < 27.5
    assert sorted(merged.scans) == [1] + [3] * 27
    assert merged.real[merged.scans == 1] < 0.5


def test_omega_weights_the_modalities():
    scans = [scan("a", [(0, 0), (0, 20)]), replace(scan("a", [(2, 0), (0, -20)]), modality="lidar")]
    merged = merged_vehicles(scans, scene(omega=(0.1, 0.9)))
    both, camera, lidar = (
        pairs_within(at(place), merged.position, 0.01)[1][0] for place in [(1.8, 0), (0, 20), (0, -20)]
    )
    assert merged.real[camera] < merged.real[lidar] < merged.real[both]


def test_an_empty_scan_is_an_empty_road_but_no_scan_is_unknown():
    good, poor = only([scan("a", [])]), only([scan("a", [], strength=0.4)])
    assert (good.vehicles, good.low, poor.vehicles) == (0, 0, 0)
    assert good.high < poor.high
    far, blind, lost = scan("a", [(0, 0)], over=(200, 0)), scan("a", [], strength=0), scan("a", [], over=None)
    for scans in ([], [far], [blind], [lost]):
        assert fuse(scans, scene()) == []


def test_a_scan_without_an_origin_speaks_only_where_it_found_something():
    figure = only([scan("a", [(0, 100)], over=None)], sites=[(0, 0), (0, 110)])
    assert (figure.site, figure.detected) == (1, 1)


def test_a_vehicle_counts_for_the_nearest_site_that_holds_it():
    cars = [(0, 10), (0, 25), (0, 33), (0, -60)]
    figures = fuse([scan("a", cars)], scene([(0, 0), (0, 40)], [50, 10]))
    assert [figure.detected for figure in figures] == [2, 1]


def test_a_footprint_replaces_the_sensing_model():
    whole = only([scan("a", QUEUE, over=(300, 0), footprint=SQUARE)])
    assert whole.vehicles == pytest.approx(27 / 0.95, rel=0.02)
    assert only([scan("a", QUEUE, over=None, footprint=SQUARE[::-1])]) == whole
    most = only([scan("a", QUEUE, footprint=[(-70, -15), (-70, 70), (70, 70), (70, -15)])])
    assert most.high - most.low > 2 * (whole.high - whole.low)
    sliver = [scan("a", [(0, 40)], footprint=[(-70, 30), (0, 90), (70, 30)])]
    assert fuse(sliver, scene()) == []
    assert len(merged_vehicles(sliver, scene()).site) == 1


def test_what_is_found_outside_a_footprint_is_not_filled_in_again():
    cars, most = 45 * spread_points(20), [(-70, -8), (-70, 70), (70, 70), (70, -8)]
    assert only([scan("a", cars, footprint=most)]).vehicles == pytest.approx(20 / 0.95, rel=0.1)


def test_exact_lidars_do_not_narrow_the_gate_for_a_rough_camera():
    rng, cars = np.random.default_rng(0), 45 * spread_points(12)
    exact = [scan(f"l{n}", cars + 0.01 * n, footprint=SQUARE) for n in range(6)]
    exact = [
        replace(e, modality="lidar", detections=replace(e.detections, confidence=np.ones(12))) for e in exact
    ]
    assert only([*exact, *(scan(f"r{n}", rng.normal(cars, 1.2)) for n in range(2))]).detected == 12


@pytest.mark.parametrize("cars", [0, 4])
def test_ray_cast_clouds_among_clutter_are_counted_without_bias(cars):
    lidar, pose, rng = Lidar(), scanner.drone_pose(*BERLIN), np.random.default_rng(0)
    clouds = (
        pcd_bytes(scanner.scan(pose, at([(18 * n - 30, 3) for n in range(cars)]), rng)) for _ in range(25)
    )
    figures = [only([Scan("a", "lidar", 0, BERLIN, 0.6, lidar.find(cloud, pose))]) for cloud in clouds]
    assert np.mean([figure.vehicles for figure in figures]) == pytest.approx(cars, abs=0.45)


def test_the_order_of_arrival_changes_nothing():
    rng = np.random.default_rng(3)
    scans = [scan(f"d{n}", rng.normal(QUEUE[n:], 1), n / 3) for n in range(5)]
    assert only(scans) == only(scans[::-1])


def test_a_heap_of_detections_at_one_point_is_not_multiplied():
    assert only([scan(f"d{n}", np.zeros((15, 2))) for n in range(20)]).detected == 15
    assert fuse([scan(f"d{n}", np.zeros((2000, 2))) for n in range(20)], scene()) == []


def test_any_scans_give_sound_figures():
    rng, figures = np.random.default_rng(4), []
    for _ in range(40):
        scans = []
        for _ in range(rng.integers(6)):
            cars = rng.normal(0, rng.choice([0, 3, 60, 1e7]), (rng.integers(9), 2))
            options = {
                "over": [None, (0, 0), (90, 0)][rng.integers(3)],
                "velocity": [None, (np.nan, 1), (200, -200)][rng.integers(3)],
                "footprint": [None, None, SQUARE, SQUARE[:2], SQUARE[:3]][rng.integers(5)],
            }
            time_s, strength = 1.8e9 + rng.choice([0, 1, 300]), rng.choice([0, 1e-9, 0.5, 1])
            scans.append(scan(f"d{rng.integers(3)}", cars, time_s, strength, **options))
        figures += fuse(scans, scene([(0, 0), (0, 0), (30, 0)], rng.choice([0.1, 50, 2000], 3), (1, 0)))
    assert len(figures) > 20
    for figure in figures:
        assert 0 <= figure.low <= figure.vehicles <= figure.high < 1000
        assert 0.3 <= figure.seen_share <= 1


def test_a_drone_that_sees_only_a_jams_fringe_disputes_nothing():
    jam = 48 * spread_points(150)
    fringe = jam[jam[:, 1] > 44]
    unplaced = scan("b", fringe, over=None)
    for other in (
        scan("b", fringe, over=(0, 190)),
        replace(unplaced, reported_origin=tuple(at((0, 190))[0])),
    ):
        fusion = fuse_and_judge([scan("a", jam), other], scene())
        assert fusion.faults == {}
        assert fusion.figures[0].detected == 150


def test_a_blind_drone_and_one_that_sees_phantoms_are_told_from_the_rest():
    scans = [scan("a", QUEUE), scan("b", QUEUE), scan("blind", []), scan("x", 48 * spread_points(300))]
    fusion = fuse_and_judge(scans, scene())
    assert fusion.faults == {"blind": "missed_vehicles", "x": "phantom_vehicles"}
    assert fusion.figures == fuse(scans[:2], scene())


@pytest.mark.parametrize("over", [(0, 0), None])
def test_a_few_stray_detections_are_dropped_without_blame(over):
    fusion = fuse_and_judge([scan("a", [*QUEUE, (0, 900), (1e5, 0)], over=over, velocity=(1, 0))], scene())
    assert (fusion.faults, len(fusion.used[0].detections.confidence)) == ({}, len(QUEUE))


def crowd(drone, places_m, vehicle_class):
    plain = scan(drone, places_m)
    classes = np.full(len(places_m), VEHICLE_CLASSES.index(vehicle_class))
    return replace(plain, detections=replace(plain.detections, vehicle_class=classes))


PACKED = np.array([(2.2 * row, 1.0 * file) for row in range(-10, 10) for file in range(-10, 10)])


def test_motorcycles_packed_at_a_signal_are_possible_and_as_many_cars_are_not():
    places_m = np.random.default_rng(0).normal(PACKED, 0.15)
    assert only([crowd("a", places_m, "motorcycle")]).detected == 400
    assert screen([crowd("a", places_m, "car")], scene())[1] == {"a": "impossible_scan"}


@pytest.mark.parametrize(
    "places_m",
    [np.random.default_rng(0).uniform(-20, 20, (700, 2)), PACKED * [0.25, 0.55], np.zeros((20, 2))],
)
def test_phantoms_do_not_pass_as_a_crowd_of_motorcycles(places_m):
    assert screen([crowd("a", places_m, "motorcycle")], scene())[1] == {"a": "impossible_scan"}
