import json
from collections import Counter
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.model.outcome import reachable_accuracy
from cgrdqn.scheduling.policy import SHIPPED
from cgrdqn.sizing import folder, words
from cgrdqn.sizing.cases import cases_of
from cgrdqn.sizing.check import Checker
from cgrdqn.sizing.flights import Flight, Flown, fly, stagger
from cgrdqn.sizing.geojson import geojson
from cgrdqn.sizing.placement import Stations, modelled_by_site, plan
from cgrdqn.sizing.plot import plot
from cgrdqn.sizing.reach import Reach
from cgrdqn.sizing.search import size_fleet
from cgrdqn.world.scenario import DroneEntry, load_scenario, parse_scenario
from cgrdqn.world.world import FIRST_TEST_SEED, FIRST_VALIDATION_SEED, World
from cgrdqn_cli.main import app

ON_STATION = 1252.17 / (1252.17 + 180)
"""80 Wh at 230 W last 1,252 s."""
METRE_DEG = 1 / 111_270


def text(north_m=(0,), tables="", drone=""):
    sites = (
        f'[[sites]]\nid = "${j}^"\nlat = {52 + m * METRE_DEG}\nlon = 13\n' for j, m in enumerate(north_m)
    )
    return f'format = 1\n{tables}\n{"".join(sites)}[[drones]]\nid = "own"\nlat = 52\nlon = 13\n{drone}'


def cases(weathers, **options):
    return cases_of(parse_scenario(text(**options), Path("town.toml")), weathers)


def model(weather, **options):
    case = cases([weather], **options).by_weather[0]
    return Reach(case), Stations.around(case.scenario)


def sized(found, target, outcome):
    """With flights made up by `outcome`, so that the search alone is under test."""
    checker = Checker(lambda flights: map(outcome, flights), "cgr-dqn", SHIPPED, target)
    return size_fleet(found, target, checker)


def losing(share, **facts):
    return replace(Flown(1 - share, 1, 0, 0, 7, 210), **facts)


@pytest.mark.parametrize(
    ("weather", "radius_m", "needed_on"), [("day", 5, 1), ("day", 25, 2), ("rain", 25, 2), ("fog", 25, 3)]
)
def test_spares_at_one_site_follow_the_binomial(weather, radius_m, needed_on):
    reach, stations = model(weather, tables=f"[airframe]\ncircle_radius_m = {radius_m}")
    expected = binom.sf(needed_on - 1, np.arange(7), ON_STATION)
    assert modelled_by_site(reach, stations, [0] * 6)[:, 0] == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("sensors", ['["rgb"]', '["lidar"]', '["rgb", "lidar"]'])
def test_the_table_is_the_sensing_model_for_the_drones_own_sensors(sensors):
    options = {
        "tables": "[conditions]\nloss = 0.3\n[sensing]\nsigma_lidar_m = 50",
        "drone": f"sensors = {sensors}",
    }
    options["north_m"] = (0, 60, 130, 200)
    reach, _ = model("dusk", **options)
    state = World(parse_scenario(text(**options), Path("t")).under("dusk"), 0).true_state()
    steady = state.with_drones(load=np.ones(1)).warmed_up
    by_table = (reach.confidence * reach.quality(0, steady.coverage.distance_m) * reach.omega).sum(axis=1)
    assert by_table == pytest.approx(reachable_accuracy(steady), abs=1e-3)


def test_near_sites_share_a_station_between_them_and_far_ones_do_not():
    def fleet(apart_m):
        reach, stations = model("day", north_m=(0, apart_m))
        found = plan(reach, stations, Counter())
        order = found.order[: np.searchsorted(found.modelled, 0.95)]
        return sorted(round((stations.position[station, 0] - 52) / METRE_DEG) for station in order)

    assert fleet(2_000) == [0, 0, 0, 2_000, 2_000, 2_000]
    assert len(fleet(100)) <= 4
    assert 50 in fleet(100)


def test_a_staggered_fleet_is_as_often_away_from_the_start_as_in_the_long_run():
    scenario = parse_scenario("format = 1\nslot_s = 20\n[grid]\nsites = 500\ndrones = 2000", Path("t"))
    world, away = World(scenario, 0), []
    assert (world.on_station.mean(), scenario.airframe.on_station_share(scenario)) == pytest.approx(
        (1, ON_STATION), abs=1e-4
    )
    stagger(world, np.random.default_rng(0))
    for _ in range(20):
        away.append(1 - world.on_station.mean())
        world.run_slot(np.full(2_000, 3))
    assert away == pytest.approx([1 - ON_STATION] * 20, abs=0.03)


def test_a_check_is_the_model_less_the_mean_loss_with_a_t_interval_within_each_packet_loss():
    lost = (by_loss + luck for luck in (0, 0.05, 0.1) for by_loss in (0, 0.1, 0.2, 0.3))
    checker = Checker(lambda flights: [losing(next(lost)) for _ in flights], "cgr-dqn", SHIPPED, 0.5)
    found = checker.check(cases(["day"]).by_weather, 0.9)
    half_width = 2.306 * 0.05 / 12**0.5
    assert (found.low, found.share, found.high) == pytest.approx(
        (0.7 - half_width, 0.7, 0.7 + half_width), 1e-4
    )


def test_a_fleet_that_falls_short_grows_and_is_checked_on_new_seeds():
    seeds = []

    def outcome(flight):
        seeds.append(flight.seed)
        return losing(0.06)

    answer = sized(cases(["day"], north_m=range(0, 6_000, 1_000)), 0.9, outcome).answers[0]
    assert [check.low >= 0.9 for check in answer.checks] == [False, True]
    # Three drones a site give 95.7 %, and each fourth adds 0.6 points. It takes just over 96 %.
    assert [check.drones for check in answer.checks] == [18, 19]
    assert len(set(seeds)) == len(seeds)
    assert FIRST_VALIDATION_SEED <= min(seeds) <= max(seeds) < FIRST_TEST_SEED


def test_one_fleet_serves_every_weather_and_the_map_says_which_need_each_drone():
    sizing = sized(cases(["fog", "day"], north_m=(0, 1_000)), 0.93, lambda _: losing(0))
    assert [(answer.weather, len(answer.stations)) for answer in sizing.answers] == [("day", 6), ("fog", 10)]
    drones = [each for each in geojson(sizing)["features"] if each["properties"]["kind"] == "drone"]
    needs = [each["properties"]["weathers"] for each in drones]
    assert [(weathers, len(list(run))) for weathers, run in groupby(needs)] == [
        (["day", "fog"], 3),
        (["fog"], 2),
    ] * 2
    assert [each["geometry"]["coordinates"] for each in drones] == [
        [d.lon, d.lat] for d in sizing.fleet.drones
    ]
    assert [key.get_text() for key in plot(sizing).legends[0].texts] == ["day: 6 drones", "fog: 10 drones"]


@pytest.mark.parametrize(
    ("tables", "target", "facts", "cause", "said"),
    [
        ("[confidence]\nfog = {rgb = 0.01, lidar = 0.01}", 0.9, {}, "weather", "over 0.0%"),
        ("", 1, {}, "share", "no fleet can promise"),
        ("", 0.9, {}, "scheduler", "--scheduler greedy"),
        (
            "[limits]\nmax_active = 2",
            0.9,
            {"at_max_active": 1, "at_power_cap": 1},
            "max_active",
            "7 on and 210 W",
        ),
        ("[limits]\nmax_power_w = 40", 0.9, {"at_power_cap": 1}, "power_cap", "cap (40 W) is too low"),
    ],
)
def test_a_share_out_of_reach_gets_its_cause_and_no_fleet(tables, target, facts, cause, said):
    found = cases(["fog"], tables=tables)
    sizing = sized(
        found, target, lambda f: losing(0.5 * (f.case.scenario.limits == found.scenario.limits), **facts)
    )
    assert (sizing.answers[0].cause, sizing.fleet, words.document(sizing)["reached"]) == (cause, None, False)
    assert said in words.cautions(sizing)[0]


def test_a_real_flight_notices_that_k_is_short():
    drones = tuple(DroneEntry(id=f"d{number}", lat=52, lon=13) for number in range(8))
    case = cases(["fog"], tables="[limits]\nmax_active = 1").by_weather[0].changed(drones=drones)
    flown = fly(Flight(case, 0, 0, "cgr-dqn", SHIPPED))
    assert (flown.met_share, flown.modelled, flown.at_max_active, flown.peak_active) == (0, 1, 1, 1)


def test_observed_weather_is_sized_with_its_own_light_and_thickness(tmp_path):
    reports = (f"METAR EDDB 15{hour:02}00Z 00000KT 0100 FG VV001 02/02 Q1020\n" for hour in range(24))
    (tmp_path / "metar.txt").write_text("".join(reports))
    scenario = parse_scenario(
        text(tables='[weather]\nfile = "metar.txt"\nmonth = "2025-01"'), tmp_path / "t.toml"
    )
    case, standard = cases_of(scenario, ["fog"]).by_weather[0], cases(["fog"]).by_weather[0]
    assert (case.confidence < standard.confidence).all()
    assert case.confidence[:, 0].min() == pytest.approx(case.confidence[:, 0].max() * 0.45 / 0.98)
    held = case.one_moment(np.random.default_rng(0))
    assert World(held.scenario, 0).confidence == pytest.approx(held.confidence[0])


def test_the_command_writes_a_fleet_that_really_meets_the_share(tmp_path):
    path, out = tmp_path / "town.toml", tmp_path / "new/out"
    # A round of two minutes, so that a plain run soon shows the long-run share.
    airframe = "[airframe]\nbattery_wh = 8\nrecharge_s = 30\ncircle_radius_m = 0\nunit_power_w = [9, 9]"
    path.write_text(text(tables=f'name = "$a^$"\nepisode_slots = 400\n[conditions]\nloss = 0\n{airframe}'))

    def run(*command):
        return json.loads(
            CliRunner().invoke(app, [*map(str, command), "--json"], catch_exceptions=False).stdout
        )

    command = ("size", "--scenario", path, "--out", out, "--weather", "day", "--jobs", 1, "--share")
    report = run(*command, 0.6)
    fleet = load_scenario(str(out / "fleet.toml"))
    assert (len(fleet.drones), fleet.conditions.weather) == (report["drones"], ("day",))
    assert report["check"]["low"] >= 0.6
    plain = run("evaluate", "--scenario", out / "fleet.toml", "--schedulers", "cgr-dqn", "--episodes", 1)
    assert plain["results"][0]["met_share"] == pytest.approx(report["check"]["share"], abs=0.04)
    assert (out / "size.png").read_bytes().startswith(b"\x89PNG")
    kinds = [
        each["properties"]["kind"] for each in json.loads((out / "stations.geojson").read_text())["features"]
    ]
    assert Counter(kinds) == {"site": 1, "drone": report["drones"]}
    for share, problem in ((0.7, "Add --force"), (95, "such as 0.95"), ("nan", "such as 0.95")):
        with pytest.raises(InputError, match=problem):
            run(*command, share)


def test_edits_are_kept_unless_forced_and_no_stale_fleet_stays(tmp_path):
    contents = {folder.REPORT: b'{"request": "r"}', folder.FLEET: b"made"}
    for _ in range(2):
        folder.refuse_early(tmp_path, "r", force=False)
        folder.write(tmp_path, contents, force=False)
    (tmp_path / folder.FLEET).write_text("edited")
    with pytest.raises(InputError, match=r"fleet\.toml exists"):
        folder.write(tmp_path, contents | {folder.PLOT: b"new"}, force=False)
    assert [(tmp_path / folder.FLEET).read_text(), (tmp_path / folder.PLOT).exists()] == ["edited", False]
    folder.write(tmp_path, {folder.REPORT: b"{}"}, force=True)
    assert [path.name for path in tmp_path.iterdir()] == [folder.REPORT]
