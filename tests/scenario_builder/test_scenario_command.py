import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.scenario_builder.stationing import sites_within_reach
from cgrdqn.world.scenario import load_scenario, scenario_text
from cgrdqn.world.world import World
from cgrdqn_cli.main import app
from support.running import ROOT

FILES = {
    "sites.csv": "id,lat,lon,priority,radius_m\nmarket,52.4356,13.5434,9,70\nquay,52.45,13.55,1,\n",
    "unplaced.csv": "site,time,count\n0970,2025-05-14 07:00,10\n0970,2025-05-14 08:00,30\n"
    "12,2025-05-14 07:00,1\n12,2025-05-14 08:00,3\n",
    "numbered.csv": "id,lat,lon\n970,52.4,13.5\n",
    "fleet.csv": "id,site,lat,lon,sensors,battery\na,quay,,,lidar,55\nb,market,,,,\nc,,53,14,,\n",
    "old.txt": "2019-11-01 KJFK 011251Z 18005KT 1/4SM FG\n2019-11-01 KJFK 011351Z 18005KT 10SM\n",
    "metres.xml": '<fcd-export><timestep time="0"><vehicle id="a" x="0" y="0"/></timestep>'
    '<timestep time="1"><vehicle id="a" x="9" y="0"/></timestep></fcd-export>',
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    for name in ("counts.csv", "weather.txt", "tracks.xml"):
        shutil.copy(ROOT / "examples" / name, folder)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    monkeypatch.chdir(folder)
    return folder


def make(words, out="made.toml"):
    command = ["scenario", "--out", out, "--force", "--json", *words.split()]
    return json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout), load_scenario(out)


def test_sites_alone():
    facts, made = make("--sites sites.csv --drones 3")
    assert [(s.id, s.priority, s.radius_m) for s in made.sites] == [("market", 9, 70), ("quay", 1, 50)]
    assert [drone.lat for drone in made.drones] == [52.4356, 52.45, 52.4356]
    assert "1,200 an hour is assumed" in facts["notes"][0]


def test_sites_give_counts_their_priorities_and_positions():
    facts, made = make("--counts counts.csv --sites sites.csv --drones 7")
    assert (facts["sites"][0], len(facts["sites"]), len(made.sites[0].hourly_vph)) == ("market", 7, 24)
    facts, made = make("--counts unplaced.csv --sites numbered.csv --drones 2")
    assert (made.sites[0].lat, made.sites[0].hourly_vph[8], facts["no_position"]) == (52.4, 30, ["12"])


def test_a_fleet_keeps_its_stations_and_what_its_drones_carry():
    _, made = make("--sites sites.csv --fleet fleet.csv")
    assert [(d.id, d.lat, d.sensors, d.battery_pct) for d in made.drones] == [
        ("a", 52.45, ("lidar",), 55),
        ("b", 52.4356, None, None),
        ("c", 53, None, None),
    ]


def test_tracks_propose_sites_or_give_flows_to_listed_ones():
    _, made = make("--tracks tracks.xml --drones 2 --per-site 2")
    assert [(site.lat, site.lon) for site in made.sites] == [pytest.approx((52.4356, 13.5434), abs=3e-4)]
    facts, made = make("--tracks tracks.xml --sites sites.csv --drones 2")
    assert [site.traffic_vph for site in made.sites] == [360, 0]  # Six vehicles in a minute.
    assert facts["notes"][0] == "No tracked vehicle passes 'quay'."
    assert make("--tracks metres.xml --origin -33.9,151.2 --drones 1")[1].sites[0].lat == -33.9


def test_weather_is_transplanted_only_on_request_and_the_file_says_so():
    periods = r"2025-05-14 00:00 to 2025-05-15 00:00.*2019-11-01 13:51 to 2019-11-01 14:51.*--align-weather"
    with pytest.raises(InputError, match=periods):
        make("--counts counts.csv --weather old.txt --drones 6")
    facts, made = make("--counts counts.csv --weather old.txt --drones 6 --align-weather")
    assert facts["weather_transplanted"]
    assert "transplanted" in Path("made.toml").read_text()
    assert World(made.under("fog"), seed=0).start.isoformat().startswith("2025-05-14T1")


def test_episodes_keep_to_the_period_that_counts_and_weather_share():
    _, made = make("--counts unplaced.csv --sites numbered.csv --weather weather.txt --drones 1")
    assert {World(made, seed).start.hour for seed in range(20)} == {7, 8}


def test_weather_alone_goes_with_a_built_in_layout():
    _, made = make("--weather weather.txt --like district")
    assert (made.grid.sites, World(made.under("rain"), seed=0).start.day) == (6, 14)


def test_a_scenario_moves_with_its_data_and_is_written_anew_for_another_folder(folder, monkeypatch):
    (folder / "runs").mkdir()
    _, made = make("--counts counts.csv --weather weather.txt --tracks tracks.xml --drones 6", "runs/a.toml")
    before = World(made, seed=5)
    monkeypatch.chdir(folder.parent)
    folder.rename("moved")
    moved = load_scenario("moved/runs/a.toml")
    after = World(moved, seed=5)
    assert (after.weather, after.start) == (before.weather, before.start)
    assert after.tracked_vehicles().position.tolist() == before.tracked_vehicles().position.tolist()
    Path("copy.toml").write_text(scenario_text(moved, Path("copy.toml")))
    assert load_scenario("copy.toml") == moved
    Path("moved/tracks.xml").unlink()
    with pytest.raises(InputError, match=r"tracks\.file: there is no file .*moved/tracks\.xml"):
        load_scenario("copy.toml")


@pytest.mark.parametrize("drones", [3, 6, 8, 10, 12])
def test_the_demos_seed_draws_a_weather_that_the_fleet_can_hold(drones):
    _, made = make(f"--counts counts.csv --drones {drones}")
    assert sites_within_reach(made)[World(made, seed=0).weather_name] == len(made.sites)
    assert len(set(made.conditions.weather)) == 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--sites sites.csv --fleet fleet.csv --days 2", "give --docks, not --fleet"),
        ("--sites sites.csv --windows 7-9", 'windows.*such as "07:00-09:00"'),
        ("--sites sites.csv --start tomorrow", "start"),
        ("--sites sites.csv --share 25", "share"),
        ("--sites sites.csv --zones counts.csv", "counts.csv"),
        ("--fleet fleet.csv", "--fleet needs"),
        ("--sites sites.csv --fleet fleet.csv --drones 2", "not both"),
        ("--counts counts.csv --sites numbered.csv --drones 2", "share no id"),
        ("--counts counts.csv --fleet fleet.csv", "counts.csv, fleet.csv: drone 'a' is stationed at 'quay'"),
        ("--sites numbered.csv --tracks tracks.xml --drones 2", "The tracks are near 52.43"),
        ("--tracks metres.xml --drones 2", "--origin LAT,LON"),
        ("--sites sites.csv --drones 2 --out sites.csv", "one of the files to read"),
    ],
)
def test_what_cannot_work_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        make(words)
    assert not Path("made.toml").exists()
