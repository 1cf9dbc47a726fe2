from collections import Counter

import numpy as np
import pytest

from cgrdqn.world.scenario import Scenario, load_scenario
from cgrdqn.world.vehicles.queue import Queue, Signal
from cgrdqn.world.vehicles.truth import LocalMap
from cgrdqn.world.world import World

HERE = {"lat": 52.4, "lon": 13.5}


def world_of(legs_deg=(), seed=0, **site):
    site = HERE | site
    local = LocalMap(np.array([site["lat"], site["lon"]]))
    places = [local.position(40 * np.array([np.cos(to), np.sin(to)])) for to in np.radians(legs_deg)]
    legs = [{"lat": lat, "lon": lon} for lat, lon in places]
    layout = {"sites": [{"id": "s", "legs": legs} | site], "drones": [{"id": "d", **HERE}]}
    settings = {"format": 1, "name": "one", "conditions": {"traffic_swing": 0}}
    return World(Scenario.model_validate(settings | layout), seed)


def paths_m(world, times_s):
    """Return (V, F) places as north + 1j * east."""
    paths = world.vehicles.paths(times_s, [0])
    return LocalMap(world.placement.site_position[0]).metres(paths.position) @ [1, 1j]


def test_a_queue_forms_at_red_and_leaves_at_the_saturation_headway():
    queue = Queue(Signal(cycle_s=60, start_s=30, green_s=5), speed_m_s=10, length_m=100)
    trips = [queue.join(due_s, spacing_m=7) for due_s in (1, 5, 9, 13)]
    assert [trip.crosses_s for trip in trips] == pytest.approx([30, 32.1, 34.2, 90])
    assert np.array(trips[3].stops) == pytest.approx(np.array([(-21, 34.2), (0, 90)]))


@pytest.mark.parametrize("legs_deg", [(10, 190), (0, 90, 200), (0, 90, 180, 270), (5, 70, 150, 220, 290)])
def test_the_sites_flow_passes_between_every_two_of_its_legs(legs_deg):
    passages = world_of(legs_deg).vehicles.passages(0, 0, 7_200)
    assert len(passages) == pytest.approx(2_400, rel=0.06)
    movements = {(round(passage.from_deg) % 360, round(passage.to_deg) % 360) for passage in passages}
    assert movements == {(one, other) for one in legs_deg for other in legs_deg if one != other}
    classes = Counter(passage.vehicle_class for passage in passages)
    assert classes["car"] > classes["truck"] > classes["bus"] > 0


@pytest.mark.parametrize("lon", [13.5, 180])
def test_passages_are_what_the_paths_show(lon):
    world, times_s = world_of(lon=lon), np.arange(0, 900, 0.5)
    shown = []
    for path in paths_m(world, times_s):
        if 200 <= times_s[np.nanargmin(np.append(np.abs(path), 1e9)) % len(path)] < 600:
            shown.append(np.angle(path[~np.isnan(path)][[0, -1]], deg=True))
    told = [(passage.from_deg, passage.to_deg) for passage in world.vehicles.passages(0, 200, 600)]
    shown, told = (Counter(map(tuple, np.round(np.divide(ends, 90)) % 4)) for ends in (shown, told))
    assert told.total() > 100
    assert (shown - told).total() + (told - shown).total() <= 2  # At the two ends of the period.


@pytest.mark.parametrize("traffic_vph", [1_200, 20_000])
def test_vehicles_stop_keep_apart_and_never_jump(traffic_vph):
    place_m = paths_m(world_of(traffic_vph=traffic_vph), np.arange(300, 500.0))
    step_m = np.abs(np.diff(place_m))
    assert 11 <= np.nanmax(step_m) <= 14.01
    assert (step_m == 0).sum() > 0.3 * np.isfinite(step_m).sum()
    for frame, steps in zip(place_m.T[::10], step_m.T[::10], strict=False):
        standing = frame[steps == 0]
        assert np.abs(standing - standing[:, None])[~np.eye(len(standing), dtype=bool)].min(initial=9) > 3


def test_a_jam_holds_more_vehicles_but_passes_no_more():
    jam, worse = (world_of(traffic_vph=flow).vehicles.passages(0, 600, 1_800) for flow in (60_000, 100_000))
    assert len(worse) == pytest.approx(len(jam), rel=0.03)
    assert len(jam) < 60_000 / 3 / 3


def test_an_empty_road_has_no_vehicles():
    world = world_of(traffic_vph=0)
    assert (len(world.sightings(np.array([3])).vehicle_id), world.vehicles.passages(0, 0, 900)) == (0, [])


def test_vehicles_follow_the_seed_and_not_the_order_of_questions():
    fresh, asked, other = (world_of(seed=seed).vehicles for seed in (1, 1, 2))
    late = asked.passages(0, 3_000, 3_300)
    assert asked.passages(0, 0, 300) == fresh.passages(0, 0, 300) != other.passages(0, 0, 300)
    assert [passage for passage in fresh.passages(0, 0, 3_300) if passage.time_s >= 3_000] == late


def test_a_vehicle_keeps_its_id_from_slot_to_slot():
    world = World(load_scenario("district"), 0)
    before = world.sightings(world.levels, everywhere=True)
    world.run_slot(world.levels)
    after = world.sightings(world.levels, everywhere=True)
    ids, was, now = np.intersect1d(before.vehicle_id, after.vehicle_id, return_indices=True)
    assert len(ids) > 0.8 * len(before.vehicle_id)
    local = LocalMap(world.placement.site_position[0])
    moved_m = local.metres(after.vehicle_position[now]) - local.metres(before.vehicle_position[was])
    assert 20 < np.hypot(*moved_m.T).max() < 28.1
