from datetime import datetime

import numpy as np
import pytest

from cgrdqn.model.geodesy import Places
from cgrdqn.scheduling.baselines import Greedy
from cgrdqn.world.episode import Episode, run_episode
from cgrdqn.world.scenario import Conditions, Scenario, load_scenario
from cgrdqn.world.world import World
from support import oracle

HERE = {"lat": 52.4, "lon": 13.5}


def lone_drone(drone=None, site=None, **settings):
    placement = {
        "sites": [{"id": "s", **HERE} | (site or {})],
        "drones": [{"id": "d", **HERE} | (drone or {})],
    }
    return Scenario.model_validate({"format": 1, "name": "lone"} | placement | settings)


@pytest.mark.parametrize(
    ("name", "drones", "sites", "k", "station_m"),
    [
        ("reference", 10, 1, 5, 100),
        ("district", 24, 6, 12, 60),
        ("city", 200, 50, 100, 60),
        ("cameras", 12, 10, 12, 0),
    ],
)
def test_the_built_in_scenarios(name, drones, sites, k, station_m):
    world = World(load_scenario(name), seed=3)
    placement, state = world.placement, world.true_state()
    assert (len(placement.drone_ids), len(placement.sites), state.max_active, state.max_power_w) == (
        drones,
        sites,
        k,
        30 * k,
    )
    homes = placement.site_position[np.arange(drones) % sites]
    away_m = oracle.GEOD.inv(homes[:, 1], homes[:, 0], placement.station[:, 1], placement.station[:, 0])[2]
    assert 0.7 * station_m <= away_m.max() <= station_m + 1e-6
    assert placement.sensors.all(axis=0).tolist() == [True, name != "cameras"]
    assert 7 <= placement.unit_power_w.min() < placement.unit_power_w.max() <= 13


def test_a_seed_repeats_and_another_differs():
    def rewards(seed):
        scenario = load_scenario("reference").model_copy(update={"episode_slots": 20})
        return [result.outcome.reward for result in run_episode(scenario, seed, Greedy())]

    assert rewards(1) == rewards(1) != rewards(2)


def test_episodes_draw_every_weather_and_loss_and_fixing_them_changes_nothing_else():
    scenario = load_scenario("reference")
    worlds = [World(scenario, seed) for seed in range(40)]
    assert {world.weather_name for world in worlds} == {"day", "dusk", "night", "fog", "rain"}
    assert {world.loss for world in worlds} == {0, 0.05, 0.10, 0.15}
    fixed = World(scenario.under("fog", 0.5), seed=0)
    assert (fixed.position == worlds[0].position).all()
    assert fixed.flow_vph == worlds[0].flow_vph


def test_energy_and_load():
    world = World(lone_drone({"unit_power_w": 10, "battery_pct": 90}), seed=0)
    results = [world.run_slot(np.array([3])) for _ in range(10)]
    assert sum(result.sensing_wh for result in results) == pytest.approx(30 * 20 / 3600)
    assert sum(result.flight_wh for result in results) == pytest.approx(200 * 20 / 3600)
    assert world.battery_pct == pytest.approx([90 - 230 * 20 / 3600])
    assert world.load == pytest.approx([1 - np.exp(-1)])


def test_a_drone_at_its_reserve_leaves_and_is_back_full_in_180_s():
    world = World(lone_drone({"battery_pct": 20.1}), seed=0)
    results = [world.run_slot(np.array([3])) for _ in range(92)]
    assert [result.levels[0] for result in results] == [3] + [0] * 90 + [3]
    assert results[-1].state.drones.battery_pct == [100]


def test_traffic_swings_by_sixty_percent_or_follows_its_typical_day():
    flows = [World(lone_drone(), seed=0).traffic.flow_vph(time_s)[0] for time_s in range(0, 900, 10)]
    assert (min(flows), max(flows)) == pytest.approx((480, 1920), rel=0.02)
    start = Conditions(start=datetime.fromisoformat("2026-03-01T23:30+01:00"))
    traffic = World(lone_drone(site={"hourly_vph": list(range(24))}, conditions=start), seed=0).traffic
    assert [traffic.flow_vph(hours * 3600)[0] for hours in (0, 0.5, 1, 9)] == [23, 11.5, 0, 8]


def test_with_a_start_the_sun_rises():
    conditions = {"start": "2026-03-21T04:00+01:00", "weather": ["day"]}
    world = World(lone_drone(conditions=conditions, slot_s=300), seed=0)
    rgb = [world.run_slot(np.array([0])).state.confidence[0] for _ in range(60)]
    assert (rgb[0], rgb[-1], rgb) == (0.45, 0.98, sorted(rgb))


def test_a_lease_is_lost_only_if_every_attempt_fails():
    episode = Episode(lone_drone(airframe={"battery_wh": 1e6}).under(loss=0.5), seed=0)
    ran = [episode.step(np.array([1])).levels[0] for _ in range(1000)]
    assert np.mean(ran) == pytest.approx(1 - 0.75**4, abs=0.04)
    assert episode.state.drones.delivery == pytest.approx([0.5], abs=0.15)


def test_sightings_follow_the_models_quality():
    scenario = lone_drone({"sensors": ["lidar"]}, {"traffic_vph": 9_000}, airframe={"circle_radius_m": 0})
    world, found, expected = World(scenario.under("day"), seed=0), 0, 0
    for _ in range(60):
        seen = world.sightings(np.array([3]))
        assert set(seen.modality) == {1}
        distance_m = Places(seen.vehicle_position).distances_m(world.position)
        assert distance_m.max() <= 50
        found += len(seen.vehicle)
        expected += (0.92 * 0.7 * np.exp(-((distance_m / 80) ** 2) / 2)).sum()
        world.run_slot(np.array([0]))
    assert found == pytest.approx(expected, rel=0.04)
