import json
from functools import cache

import numpy as np
import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.model.energy import Airframe
from cgrdqn.sorties.planner import plan
from cgrdqn.world.docks.airfield import Airfield
from cgrdqn.world.docks.charger import Charger
from cgrdqn.world.docks.dispatcher import Dispatcher
from cgrdqn.world.docks.rehearsal import rehearse, steps
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import scenario_text
from cgrdqn.world.surveying import survey_problem
from cgrdqn.world.watching import Watching
from cgrdqn.world.world import World
from cgrdqn_cli.main import app
from support.docked import DarkSites, docked

SITE, DOCKS = [(800, 0)], [((0, 0), 4)]


@cache
def full_sortie():
    sorties = plan(survey_problem(docked(SITE, [((0, 0), 1)])), effort=0).sorties
    return sorties[0]


def launched(**tables):
    """Return a drone that has been given `full_sortie`, which was planned for a calm day."""
    scenario, sortie = docked(SITE, [((0, 0), 1)], **tables), full_sortie()
    drone = Airfield(scenario, survey_problem(scenario), 0, sortie.launch.timestamp() - 5, None).aircraft[0]
    drone.accept(sortie)
    drone.linked_s = np.inf
    return drone, sortie


def test_a_sortie_is_flown_to_its_times_and_near_its_energy():
    (drone, sortie), phases = launched(faults={"energy_error": 0}), []
    while not drone.flown:
        phases += [drone.phase] * (drone.phase not in phases)
        drone.advance(drone.now_s + 2, 30)
    (flown,), (visit,) = drone.flown, sortie.visits
    assert phases == ["docked", "outbound", "on_station", "returning"]
    assert (flown.early, flown.launch, flown.visits[0].leave) == (None, sortie.launch, visit.leave)
    assert 0 <= (visit.arrive - flown.visits[0].arrive).total_seconds() < 20
    assert flown.energy_wh == pytest.approx(sortie.energy_wh, rel=0.04)
    assert flown.landing_pct == pytest.approx(95 - flown.energy_wh / 1.5, abs=0.1)


def test_a_thirsty_drone_comes_home_by_itself_with_half_its_reserve():
    drone, sortie = launched(airframe={"preset": "dock3", "hover_power_w": 400})
    drone.advance(sortie.land.timestamp())
    assert drone.flown[0].early == "battery"
    assert 10 < drone.flown[0].landing_pct < 20


def test_a_drone_turns_back_from_wind_that_its_dock_does_not_feel():
    drone, sortie = launched(conditions={"wind_m_s": 9, "gust_m_s": 10}, faults={"wind_error": 0})
    drone.advance(sortie.land.timestamp())
    assert (drone.flown[0].early, drone.flown[0].visits) == ("wind", [])


@pytest.mark.parametrize(("cause", "after_s"), [("link", 60), ("recalled", 200)])
def test_a_drone_comes_home_without_a_link_or_when_told(cause, after_s):
    drone, sortie = launched()
    drone.advance(now_s := sortie.visits[0].arrive.timestamp())
    if cause == "link":
        drone.linked_s = now_s
    else:
        drone.recall(sortie.id, now_s + after_s)
    drone.advance(now_s + 600)
    assert drone.flown[0].early == cause
    assert drone.flown[0].visits[0].leave.timestamp() == pytest.approx(now_s + after_s, abs=5)


def test_a_recall_that_comes_before_the_launch_is_kept():
    drone, sortie = launched()
    drone.recall(sortie.id, leave_s := sortie.visits[0].arrive.timestamp() + 100)
    drone.advance(sortie.land.timestamp())
    assert drone.flown[0].visits[0].leave.timestamp() == leave_s


def test_a_failed_dock_launches_nothing():
    drone, sortie = launched(faults={"dock_failures_per_h": 3_600, "repair_s": 1e6})
    drone.advance(sortie.land.timestamp() + 60)
    assert (drone.flown, drone.phase, drone.state.dock_fit) == ((), "docked", False)


def test_a_charger_tapers_and_keeps_to_its_rating():
    charger, rated_s = Charger(Airframe(preset="dock3"), 1), 3_600 * 120 / 266
    assert charger.charged_pct(15, rated_s - 1) == pytest.approx(94.97, abs=0.02)
    assert charger.charged_pct(90, 60) - 90 < 0.75 * (charger.charged_pct(40, 60) - 40)


def test_only_drones_on_station_sense_and_only_those_aloft_spend():
    episode = Episode(docked(SITE, DOCKS, survey={"share": 0.25}), seed=1)
    world, watching = episode.world, Watching(episode.world)
    on_station, aloft = world.on_station, sum(each.phase != "docked" for each in world.airfield.aircraft)
    assert on_station.sum() == 1
    assert (episode.state.eligible == on_station).all()
    results = [episode.step(np.full(4, 3)) for _ in range(5)]
    assert (results[-1].levels == 3 * on_station).all()
    assert results[-1].outcome.met.all()
    assert results[0].flight_wh == pytest.approx(aloft * 191 * 2 / 3_600, rel=0.25)
    assert any(watched.watch.tracks for result in results for watched in watching.add(result))


def test_a_fork_flies_on_by_itself():
    episode, levels = Episode(docked(SITE, DOCKS), seed=2), np.full(4, 2)
    twin = episode.fork()
    ahead = [twin.step(levels).flight_wh for _ in range(20)]
    assert [episode.step(levels).flight_wh for _ in range(20)] == ahead


def test_a_world_that_nobody_dispatches_stays_docked():
    world = World(docked(SITE, DOCKS), 0)
    assert world.run_slot(np.full(4, 3)).flight_wh == 0
    assert world.battery_pct.tolist() == [95] * 4


def test_a_survey_without_docks_is_refused():
    with pytest.raises(InputError, match=r"no \[\[docks\]\]"):
        World(docked(SITE, []), 0)


def test_one_drone_that_swaps_packs_is_back_within_minutes():
    flown = rehearse(docked(SITE, [((0, 0), 1)], airframe={"preset": "swap"}))
    first, second, *_ = flown.sorties
    assert 240 <= (second.launch - first.land).total_seconds() < 270
    assert 0.7 < flown.watched_share < 0.85


def judged(scenario):
    problem = survey_problem(scenario)
    judge = DarkSites(scenario, problem.windows)
    for step in steps(scenario, problem, 0):
        judge.add(step)
    return judge, [sortie for drone in step.airfield.aircraft for sortie in drone.flown]


def test_repairs_leave_no_site_needlessly_dark_and_the_judge_would_see_it(monkeypatch):
    scenario = docked(SITE, DOCKS, faults={"drone_failures_per_h": 2, "energy_error": 0.1})
    judge, flown = judged(scenario)
    assert "fault" in {sortie.early for sortie in flown}
    assert judge.needless == []
    assert min(sortie.landing_pct for sortie in flown) > 10

    monkeypatch.setattr(Dispatcher, "run_round", lambda *_: None)
    assert len(judged(scenario)[0].needless) > 300


def test_the_command_gives_a_rehearsal_beside_its_plan(tmp_path):
    path = tmp_path / "docked.toml"
    path.write_text(scenario_text(docked(SITE, DOCKS, survey={"windows": ["10:00-10:10"]}), path))
    arguments = ["sorties", "--scenario", str(path), "--rehearse"]
    assert "No aircraft flew it" in CliRunner().invoke(app, arguments).stdout
    plan = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert plan["rehearsal"]["watched_share"] == plan["watched_share"] == 1
    assert plan["rehearsal"]["energy_wh"] == pytest.approx(plan["energy_wh"], rel=0.2)


def test_a_drone_that_has_left_is_not_blamed_for_the_leases_that_it_still_holds():
    episode = Episode(docked(SITE, DOCKS, survey={"share": 0.25}), seed=1)
    told = 3 * episode.world.on_station
    drone = episode.world.airfield.aircraft[told.argmax()]
    drone.recall(drone.flight.sortie.id, drone.now_s, "recalled")
    for _ in range(8):
        episode.step(told)
    record = episode.state.drones.record
    assert (drone.phase, record.fault.any(), record.dark_streak.any()) == ("returning", False, False)
