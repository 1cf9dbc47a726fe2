"""What a good plan does, beyond keeping the rules."""

import math
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from random import Random

import pytest

from cgrdqn.model.settings import WEATHERS, Weather
from cgrdqn.sorties.planner import plain_rule, plan
from cgrdqn.sorties.problem import DroneStatus, Incident, Pack, Progress
from support.sorties.cases import DAY, ring, scattered, survey, zone
from support.sorties.checker import as_json, faults
from support.sorties.physics import metres, place


def checked(problem, progress=None, effort=300):
    result = plan(problem, progress, effort=effort)
    assert faults(problem, as_json(result), progress) == []
    return result


def visits(result):
    return [visit for sortie in result.sorties for visit in sortie.visits]


def minutes(result):
    watched = Counter()
    for visit in visits(result):
        watched[visit.site] += (visit.leave - visit.arrive).total_seconds() / 60
    return watched


def causes(result):
    return {(gap.site, gap.cause) for gap in result.unwatched}


def test_an_ample_fleet_has_no_break_staggers_its_reliefs_and_wastes_no_sortie():
    result = checked(survey(ring(4, 1_000), 20, windows=["07:00-08:20"]), effort=1_000)
    assert result.unwatched == []
    # A battery lasts for 22 minutes on station.
    assert len(result.sorties) == 4 * 4
    assert sum(minutes(result).values()) < 4 * 80 * 1.02
    reliefs = sorted(visit.leave for visit in visits(result))[:-4]
    assert min(b - a for a, b in pairwise(reliefs)).total_seconds() > 30


def test_the_closed_forms_fleet_keeps_watch():
    # Usable flight 1,590 s, ground time 1,470 s, and 220 s of transit: 3 x 3,060 / 1,370 = 6.7.
    assert checked(survey(ring(3, 1_000), 7, windows=["06:00-12:00"]), effort=0).unwatched == []


def test_a_short_fleet_is_shared_by_priority_and_starves_no_site():
    watched = minutes(checked(survey(ring(4, 1_000), 3, priorities=[3, 1, 1, 0], windows=["07:00-09:00"])))
    assert watched["s0"] > 2 * max(watched["s1"], watched["s2"])
    assert min(watched[f"s{at}"] for at in range(4)) > 10


def test_sites_that_one_window_leaves_out_come_first_in_the_next():
    watched = minutes(checked(survey(ring(9, 1_500), 1, windows=["07:00-07:20"], days=3)))
    assert len(watched) == 9


@pytest.mark.parametrize(("drones", "days"), [(1, 3), (6, 1)])
def test_once_gives_each_site_one_unbroken_look(drones, days):
    result = checked(survey(scattered(Random(0), 6, 1_200), drones, once_min=15, days=days))
    assert result.unwatched == []
    assert sorted(visit.site for visit in visits(result)) == [f"s{at}" for at in range(6)]


def test_a_look_longer_than_a_battery_takes_reliefs():
    assert checked(survey([(500, 0)], 2, once_min=40)).unwatched == []


@pytest.mark.parametrize("after_s", [0, 1_500, 3_300])
def test_an_incident_comes_before_the_survey(after_s):
    problem = survey([*ring(3, 400), (1_500, 0)], 1, priorities=[9, 9, 9, 1], windows=["07:00-08:30"])
    since_s = problem.windows[0][0] + after_s
    result = checked(replace(problem, incidents=[Incident("s3", since_s, since_s + 900, 1)]))
    gaps = [(gap.since.timestamp(), gap.until.timestamp()) for gap in result.unwatched if gap.site == "s3"]
    assert not any(since < since_s + 900 and since_s < until for since, until in gaps)
    assert len(minutes(result)) == 4


def test_a_sites_drone_and_its_relief_hover_five_metres_from_its_centre():
    problem = survey([(700, 300)], 3)
    spots = [metres(problem, sortie.transits[0].path[-1])[0] for sortie in checked(problem).sorties]
    assert all(math.dist(spot, place(problem, problem.sites[0])) < 5.2 for spot in spots)
    assert all(math.dist(*pair) >= 10 for pair in pairwise(spots))


@pytest.mark.parametrize(
    "sites",
    [[(0, 0)], [(100 * at, 0) for at in range(1, 9)], ring(4, 12, (500, 0))],
    ids=["dock", "line", "huddle"],
)
def test_crowded_drones_are_kept_apart_without_a_break(sites):
    assert checked(survey(sites, 3 * len(sites))).unwatched == []


def test_fog_calls_for_a_crew():
    result = checked(survey([(800, 0)], 10, weather=WEATHERS["fog"], windows=["07:00-07:40"]))
    assert {visit.station for visit in visits(result)} == {0, 1, 2}


def test_a_repair_fills_the_hole_that_a_lost_sortie_leaves():
    problem = survey([(800, 0)], 5, windows=["07:00-08:20"])
    first, lost, *later = checked(problem).sorties
    kept = [first, *later]
    progress = Progress(
        first.launch.timestamp(), {}, frozenset([lost.drone]), [s.visits[0] for s in kept], kept
    )
    repair = checked(problem, progress)
    assert (len(repair.sorties), repair.unwatched) == (1, [])


def test_a_site_that_cannot_be_flown_to_says_why():
    problem = survey([(1_000, 0), (500, 0), (30_000, 0)], 4)
    result = checked(replace(problem, zones=[zone(ring(4, 200, (500, 0)))]))
    assert causes(result) == {("s1", "zone"), ("s2", "out_of_range")}


def test_a_gale_or_a_zone_that_passes_costs_only_its_own_time_and_a_round_trip():
    problem = survey([(800, 0)], 4, windows=["07:00-09:00"])
    start_s = problem.windows[0][0]
    since, until = (datetime.fromtimestamp(start_s + after_s, UTC) for after_s in (4_800, 5_400))
    forecast = [(0, DAY), (start_s + 1_800, Weather(wind_m_s=9)), (start_s + 2_400, DAY)]
    result = checked(
        replace(problem, forecast=forecast, zones=[zone(ring(4, 99, (800, 0)), since=since, until=until)])
    )
    assert [gap.cause for gap in result.unwatched] == ["wind", "zone"]
    assert all((gap.until - gap.since).total_seconds() < 600 + 220 for gap in result.unwatched)


def test_a_cap_is_named_when_it_keeps_drones_down():
    assert causes(checked(survey([(800, 0)], 9, limits={"max_airborne": 1}))) == {("s0", "max_airborne")}


def test_a_watch_of_days_has_no_break_between_its_blocks():
    assert checked(survey([(800, 0)], 3, windows=["00:00-24:00"]), effort=0).unwatched == []


def test_the_same_problem_gives_the_same_plan():
    problem = survey(scattered(Random(1), 4, 1_000), 3, share=0.25)
    assert plan(problem, effort=400) == plan(problem, effort=400)


def test_the_plain_rule_sends_the_nearest_drone_to_one_site_and_tours_beat_it():
    problem = survey(ring(6, 150, (1_500, 0)), [((0, 0), 6), ((-900, 0), 6)], share=0.1)
    plain = plain_rule(problem)
    assert [(sortie.dock, len(sortie.visits)) for sortie in plain.sorties] == [("d0", 1)] * 6
    assert checked(problem).energy_wh < 0.85 * plain.energy_wh


@pytest.mark.parametrize("drones", [14, 16, 20])
def test_fog_costs_no_site_its_first_drone(drones):
    clear, foggy = (
        checked(survey(ring(6, 1_000), drones, weather=weather, windows=["07:00-09:00"]))
        for weather in (WEATHERS["day"], WEATHERS["fog"])
    )
    assert clear.watched_share == 1
    assert foggy.watched_share > 0.999
    assert {gap.cause for gap in foggy.unwatched} <= {"separation"}


def test_a_visit_beyond_the_horizon_neither_fills_nor_hides_the_time_before_it():
    problem = survey([(600, 0)], 3)
    begins_s = problem.windows[0][0]
    later = [visit for visit in visits(plan(problem, effort=0)) if visit.arrive.timestamp() > begins_s + 600]
    progress = Progress(visits=later)
    assert plan(problem, progress, begins_s + 600, effort=0).watched_share == 1
    grounded = replace(progress, out_of_service=frozenset(problem.docks[0].drone_ids))
    assert plan(problem, grounded, begins_s + 600, effort=0).watched_share == 0


def test_a_further_dock_serves_a_site_while_the_nearest_is_charging():
    problem = survey([(300, 0)], [((0, 0), 3), ((1_500, 0), 3)], windows=["07:00-10:00"])
    landed_s = problem.windows[0][0] - 200
    spent = DroneStatus(landed_s, (Pack(70, landed_s),))
    progress = Progress(landed_s, dict.fromkeys(problem.docks[0].drone_ids, spent))
    assert checked(problem, progress, effort=0).unwatched == []


def test_a_tailwind_is_counted_on_only_up_to_a_waylines_top_speed():
    westerly = Weather(sun_elevation_deg=45, wind_m_s=4, wind_from_deg=270)
    out = checked(survey([(1_500, 0)], 1, weather=westerly, once_min=5)).sorties[0].transits[0]
    assert out.passing_s[-1] - out.passing_s[0] == pytest.approx(1_500 / 15, rel=0.01)
