import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cgrdqn.model.geodesy import displace, pairs_within
from cgrdqn.model.outcome import evaluate, site_accuracy
from cgrdqn.model.state import site_weights
from cgrdqn.scheduling.snapshot import Snapshot
from support import oracle

seeds, sizes = st.integers(0, 10**6), st.integers(1, 12)


def overhead(drones, **settings):
    place = {"lat": 10, "lon": 20}
    fleet = [{"id": f"d{n}", **place, "level": 1} | drone for n, drone in enumerate(drones)]
    return Snapshot.model_validate({"sites": [{"id": "s", **place}], "drones": fleet} | settings).state()


@given(seeds, sizes)
def test_the_model_equals_a_plain_evaluation_of_the_formulas(seed, size):
    snapshot = oracle.random_snapshot(seed, size)
    levels = np.random.default_rng(seed).integers(4, size=size)
    outcome = evaluate(Snapshot.model_validate(snapshot).state(), levels)

    def close(expected):
        return pytest.approx(expected, abs=1e-7)

    assert outcome.site_accuracy == close(
        [oracle.site_accuracy(snapshot, levels, s) for s in snapshot["sites"]]
    )
    assert outcome.accuracy == close(oracle.accuracy(snapshot, levels))
    assert outcome.marginal_gain == close([oracle.marginal_gain(snapshot, levels, n) for n in range(size)])
    assert outcome.power_w == close(oracle.power(snapshot, levels))
    assert outcome.reward == close(oracle.reward(snapshot, levels))


@given(seeds, sizes)
def test_adding_a_drone_or_a_level_never_lowers_a_site(seed, size):
    state, rng = (
        Snapshot.model_validate(oracle.random_snapshot(seed, size)).state(),
        np.random.default_rng(seed),
    )
    levels = rng.integers(3, size=size)
    raised = levels + (np.arange(size) == rng.integers(size))
    assert (site_accuracy(state, raised) >= site_accuracy(state, levels)).all()


def test_steady_accuracy_rises_with_the_level_despite_its_load():
    steady = [evaluate(overhead([{"load": level / 3}]), np.array([level])).accuracy for level in range(4)]
    assert steady == sorted(set(steady))


def test_one_camera_overhead_meets_the_threshold_by_day_at_ten_percent_loss():
    outcome = evaluate(overhead([{"sensors": ["rgb"], "delivery": 0.9, "load": 1}]), np.array([3]))
    assert outcome.accuracy == pytest.approx(0.98 * 0.999 * 0.9)
    assert outcome.met.all()


def test_marginal_gains_hold_for_drones_that_never_miss():
    state = overhead([{}, {}], confidence={"rgb": 1, "lidar": 1})
    assert evaluate(state, np.array([3, 1])).marginal_gain == pytest.approx([0.3, 0])
    assert evaluate(state, np.array([3, 3])).marginal_gain == pytest.approx([0, 0])


def test_a_lone_sensor_brings_its_own_sigma_to_both_channels():
    lat, lon = displace(np.array([[10.0, 20.0]]), np.array([[50.0, 0.0]]))[0]
    state = overhead([{"sensors": ["lidar"], "lat": lat, "lon": lon}], sensing={"sigma_lidar_m": 50})
    assert evaluate(state, np.array([3])).accuracy == pytest.approx(0.92 * np.exp(-0.5))


@pytest.mark.parametrize(("lat", "lon"), [(0, 0), (-37.8, 145), (65, 179.9999), (89.999, 10)])
def test_distances_are_wgs84_everywhere(lat, lon):
    ends = [oracle.GEOD.fwd(lon, lat, bearing, 200)[1::-1] for bearing in (0, 90, 200)]
    _, _, distance_m = pairs_within(np.array([[lat, lon]], float), np.array(ends), 240)
    assert distance_m == pytest.approx([200] * 3, rel=1e-6)


def test_weight_is_priority_times_traffic_with_a_floor():
    weights = site_weights(np.array([2.0, 1, 1]), np.array([100.0, 200, 0]))
    assert weights == pytest.approx(np.array([200, 200, 5]) / 405)
    assert site_weights(np.ones(2), np.zeros(2)) == pytest.approx([0.5, 0.5])
