"""Worlds that follow observed weather and recorded tracks."""

from datetime import datetime

import numpy as np
import pytest

from cgrdqn.errors import InputError
from cgrdqn.inputs.tracks.reader import read_tracks
from cgrdqn.model.settings import WEATHERS
from cgrdqn.scenario_builder.hotspots import densest_places
from cgrdqn.scheduling.baselines import Greedy
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.watched_episode import watch_episode
from cgrdqn.world.world import World
from cgrdqn_drones import messages
from support import oracle
from support.running import ROOT

HERE = {"lat": 52.4356, "lon": 13.5434}
WEATHER = {"file": ROOT / "examples/weather.txt"}


def scenario(site=None, **settings):
    placement = {"sites": [{"id": "s", **HERE} | (site or {})], "drones": [{"id": "d", **HERE}]}
    return Scenario.model_validate({"format": 1, "name": "observed"} | placement | settings)


def east_of_here(east_m):
    return oracle.GEOD.fwd(HERE["lon"], HERE["lat"], 90, east_m)[:2]


@pytest.fixture
def road(tmp_path):
    """For 600 s a car sets off every 10 s, at 10 m/s from 200 m west to 200 m east. One is parked here,
    and three are parked 1 km away."""
    steps = []
    for time_s in range(0, 600, 2):
        cars = {f"car{n}": 10 * (time_s - 10 * n) - 205 for n in range(-5, 60)}
        cars = {name: m for name, m in cars.items() if abs(m) < 200} | {"parked": 0}
        cars |= {f"far{n}": 1_000 for n in range(3)}
        rows = ('<vehicle id="{}" x="{}" y="{}"/>'.format(name, *east_of_here(m)) for name, m in cars.items())
        steps.append(f'<timestep time="{time_s}">{"".join(rows)}</timestep>')
    (tmp_path / "road.xml").write_text(f"<fcd-export>{''.join(steps)}</fcd-export>")
    return {"file": tmp_path / "road.xml"}


def test_a_run_follows_the_observations_the_sun_and_the_local_hour():
    conditions = {"start": "2025-05-14T01:00Z"}
    made = scenario({"hourly_vph": list(range(24))}, weather=WEATHER, conditions=conditions, slot_s=240)
    world, seen = World(made, seed=0), []
    for _ in range(6):
        seen.append((world.weather.visibility_m, world.flow_vph[0], world.weather.sun_elevation_deg))
        for _ in range(15):
            world.run_slot(np.array([0]))
    visibility_m, flow_vph, sun_deg = zip(*seen, strict=True)
    assert visibility_m == (8_000, 4_000, 600, 300, 800, 4_500)
    assert flow_vph == pytest.approx(np.arange(3, 9) - 0.5 + 2 / 60)  # Berlin is two hours ahead.
    assert sun_deg[2] < 0 < sun_deg[3]  # It rose at 03:12 UTC.


def test_episodes_are_drawn_from_the_weather_asked_for():
    made = scenario(weather=WEATHER, conditions={"start": "2025-05-14T12:00Z"})
    foggy, rainy, dark = (
        [World(made.under(name), s) for s in range(12)] for name in ("fog", "rain", "night")
    )
    assert {world.weather.visibility_m for world in foggy} == {300, 600, 800}
    assert {world.weather.precipitation_mm_h for world in rainy} == {1, 5}
    assert {world.start.hour for world in dark} <= {22, 23, 0, 1, 2, 3}
    assert {world.weather_name for world in dark} == {"night"}
    assert World(made.under("fog"), 3).start == foggy[3].start


def test_a_weather_never_observed_is_the_standard_one_and_says_so(caplog):
    world = World(scenario(weather=WEATHER | {"since": "2025-05-14T10:00Z"}).under("fog"), seed=0)
    assert world.weather == WEATHERS["fog"]
    assert "weather.txt has no fog" in caplog.text


def test_no_episode_starts_in_a_gap_or_outside_the_observations(tmp_path):
    (tmp_path / "wx").write_text("2025-05-01 ZZZZ 011200Z 9999\n2025-05-20 ZZZZ 201200Z 9999")
    made = scenario(weather={"file": tmp_path / "wx", "shift_days": 2})
    assert {World(made, seed).start.day for seed in range(30)} == {3, 22}
    early = made.conditions.model_copy(update={"start": datetime.fromisoformat("2025-05-02T00:00Z")})
    with pytest.raises(InputError, match="runs from 2025-05-03T12:00"):
        World(made.model_copy(update={"conditions": early}), seed=0)


def test_tracks_give_the_flow_and_vehicles_that_move_and_loop(road):
    world = World(scenario(tracks=road), seed=0)
    assert world.flow_vph == pytest.approx([360], rel=0.05)
    track_replay = world.track_replay
    now, later, next_loop = (track_replay.vehicles(time_s) for time_s in (119, 120, 719))
    car = track_replay.tracks.ids.index("car10")
    for vehicles, east_m in ((now, -15), (later, -5)):
        assert vehicles.position[vehicles.id == car][0] == pytest.approx(east_of_here(east_m)[::-1], abs=1e-7)
    assert now.speed_m_s[now.id == car] == pytest.approx([10])
    assert sorted(now.site) == [-1] * 6 + [0] * 2
    assert (next_loop.position == now.position).all()
    assert set(next_loop.id).isdisjoint(now.id)


def test_drones_detect_the_tracked_vehicles(road):
    world = World(scenario({"radius_m": 1}, tracks=road).under("day"), seed=1)
    levels, truth = np.array([3]), world.tracked_vehicles()
    assert world.sightings(levels).vehicle_id.tolist() == [world.track_replay.tracks.ids.index("parked")]
    detected = {
        (found.lat, found.lon)
        for found in messages.detections(world.sightings(levels, everywhere=True), levels)[0]
    }
    assert len(detected) > 1
    assert detected <= set(map(tuple, truth.position))


def test_recorded_vehicles_are_tracked_and_their_passages_known(road):
    made = scenario(tracks=road, episode_slots=48, limits={"max_power_w": 50}).under("day", 0)
    watches, passages = watch_episode(made, 0, Greedy())
    (passed,) = passages.values()
    assert np.diff([passage.time_s for passage in passed]) == pytest.approx([10] * 8)
    assert {(round(passage.from_deg), round(passage.to_deg)) for passage in passed} == {(270, 90)}
    ends = [track.points[-1][2] - track.points[0][2] for timed in watches for track in timed.watch.tracks]
    assert sum(east > east_of_here(50)[0] - HERE["lon"] for east in ends) >= len(passed)


def test_counts_outrank_tracks_for_a_sites_flow(road):
    assert World(scenario({"hourly_vph": [7] * 24}, tracks=road), seed=0).flow_vph == [7]


def test_sites_are_proposed_on_the_road_and_apart_and_not_at_parked_cars(road):
    lat, lon = densest_places(read_tracks(road["file"]), most=10).T
    east_m = (lon - HERE["lon"]) / (east_of_here(1)[0] - HERE["lon"])
    assert (np.abs(east_m[:3]) < 200).all()
    assert np.diff(np.sort(east_m)).min() > 100
    assert lat == pytest.approx(HERE["lat"], abs=1e-5)
