from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from cgrdqn.model.geodesy import Places
from cgrdqn.protocol.counting.tracks import Watch
from cgrdqn.scheduling.baselines import Greedy
from cgrdqn.world.scenario import Scenario, load_scenario
from cgrdqn.world.tracker import TrackNoise
from cgrdqn.world.watched_episode import Uplink, watch_episode
from cgrdqn.world.watching import Watching
from cgrdqn.world.world import World

HERE = {"lat": 52.4, "lon": 13.5}
FLAWLESS = TrackNoise(0, 0, 0, wrong_class=0, false_per_s=0, lost_after_s=60, break_chance=0, swap_chance=0)


def overhead(weather="day", loss=0, **settings):
    layout = {"sites": [{"id": "s", **HERE}], "drones": [{"id": "d", **HERE, "battery_pct": 100}]}
    still = {"format": 1, "name": "one", "airframe": {"circle_radius_m": 0}}
    return World(Scenario.model_validate(still | layout | settings).under(weather, loss), 0)


def watches_of(world, levels, noise=None):
    watching = Watching(world, noise)
    found = [each for level in levels for each in watching.add(world.run_slot(np.array([level])))]
    return [*found, *watching.flush()]


def followed(world, watches):
    """Return, for each track id, the nearest true vehicle at each point, its class and its distance."""
    found = {}
    for _, start_s, watch in watches:
        times_s = sorted({point[0] for track in watch.tracks for point in track.points})
        paths = world.vehicles.paths(start_s + np.array(times_s), [0])
        for track in watch.tracks:
            for offset_s, *place in track.points:
                apart = (paths.position[:, times_s.index(offset_s)] - place) * (111_280, 68_050)
                nearest = np.nanargmin(np.hypot(*apart.T))
                found.setdefault(track.id, []).append(
                    (paths.id[nearest], track.vehicle_class, *apart[nearest])
                )
    return found


def tracks_under(**flaws):
    world = overhead()
    return followed(world, watches_of(world, [3] * 60, replace(FLAWLESS, **flaws)))


def test_without_flaws_each_vehicle_has_one_track_on_its_true_path():
    tracks = tracks_under()
    vehicles = [{point[0] for point in points} for points in tracks.values()]
    assert len(set.union(*vehicles)) == sum(map(len, vehicles)) == len(tracks) > 30
    assert max(np.hypot(*point[2:]) for points in tracks.values() for point in points) < 0.05


def test_each_flaw_shows():
    clean = tracks_under()
    assert len(tracks_under(break_chance=0.05)) > 1.5 * len(clean)
    assert len(tracks_under(false_per_s=1)) == pytest.approx(len(clean) + 120, abs=30)
    assert (
        sum(len({point[0] for point in points}) > 1 for points in tracks_under(swap_chance=0.05).values()) > 5
    )
    wrong = {points[0][0]: points[0][1] for points in tracks_under(wrong_class=1).values()}
    assert all(wrong[points[0][0]] != points[0][1] for points in clean.values())
    errors_m = [point[2:] for points in tracks_under(position_m=0.5).values() for point in points]
    assert np.std(errors_m) == pytest.approx(0.5, rel=0.1)


def test_a_pose_error_is_shared_and_drifts_slowly():
    errors_m = [np.array(points)[:, 2:].astype(float) for points in tracks_under(pose_m=0.4).values()]
    assert np.abs(np.concatenate(errors_m)).mean() > 0.1
    assert np.median(np.abs(np.concatenate([np.diff(error_m, axis=0) for error_m in errors_m]))) < 0.04


def test_vehicles_are_missed_as_the_sensing_model_says():
    world = overhead("fog", sensing={"sigma_rgb_m": 30, "sigma_lidar_m": 30, "fidelity": [0.2, 0.5, 1]})
    watching, seen, expected = Watching(world, FLAWLESS), 0, 0
    for slot in range(200):
        quality = world.true_state().coverage.at(np.array([1]))[0]
        seen += sum(
            len(t.points) for w in watching.add(world.run_slot(np.array([1]))) for t in w.watch.tracks
        )
        for time_s in (2 * slot + 0.5, 2 * slot + 1.5):
            distance_m = Places(world.vehicles.present(time_s)[1]).distances_m(world.position)[0]
            in_view = quality * np.exp(-((distance_m[distance_m < 45, None] / 30) ** 2) / 2)
            expected += (1 - (1 - in_view).prod(axis=1) ** 5).sum()
    assert seen == pytest.approx(expected, rel=0.05)


def test_watches_cover_the_time_on_and_ids_restart_after_it():
    watches = watches_of(overhead(), [0, *[2] * 7, 0, 3, 3])
    assert [(start_s, watch.duration_s) for _, start_s, watch in watches] == [
        (2, 8),
        (10, 6),
        (18, 2),
        (20, 2),
    ]
    ids = [sorted(track.id for track in watch.tracks) for _, _, watch in watches]
    assert ids[2] == list(range(1, len(ids[2]) + 1))
    assert max(ids[2]) < max(ids[1])


@pytest.mark.parametrize("slot_s", [0.2, 3, 95])
def test_any_slot_length_gives_valid_watches_that_tile_the_time(slot_s):
    slots = round(95 / slot_s)
    watches = watches_of(overhead(slot_s=slot_s), [3] * slots)
    assert sum(watch.duration_s for _, _, watch in watches) == pytest.approx(slots * slot_s)
    for one, other in pairwise(watches):
        assert one.start_s + one.watch.duration_s == pytest.approx(other.start_s)
        assert Watch.model_validate_json(one.watch.model_dump_json()) == one.watch


def test_a_dead_payload_watches_nothing():
    world = overhead(faults={"payload_deaths_per_h": 3_600, "unnoticed_share": 1, "repair_s": 1e6})
    assert sum(watch.duration_s for _, _, watch in watches_of(world, [3] * 30)) <= 6
    assert world.levels.tolist() == [3]


@pytest.mark.parametrize(("loss", "arrived_s"), [(0.6, 60), (1, 0)])
def test_a_lossy_link_only_delays_watches(loss, arrived_s):
    world = overhead(loss=loss)
    uplink = Uplink(world, start_s=0)
    for _ in range(30):
        uplink.add(world.run_slot(np.array([3])))
    assert sum(timed.watch.duration_s for timed in uplink.finish()) == arrived_s


def test_an_episodes_watches_and_passages_share_a_clock_and_repeat():
    scenario = load_scenario("reference").model_copy(update={"episode_slots": 28})
    watches, passages = watch_episode(scenario, 3, Greedy(), start_s=9_000)
    assert (watches, passages) == watch_episode(scenario, 3, Greedy(), start_s=9_000)
    assert (watches[0].start_s, watches[-1].start_s + watches[-1].watch.duration_s) == (9_004, 9_060)
    assert 9_000 <= passages["s1"][0].time_s < passages["s1"][-1].time_s < 9_060
