import json
from dataclasses import replace
from datetime import datetime, timedelta
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.inputs.sites import read_sites
from cgrdqn.model.plane import on_earth
from cgrdqn.world.scenario import load_scenario
from cgrdqn_cli.main import app
from support.roads import BARE, EAST, NORTH, SOUTH, WEST, drive, fcd
from support.sumo_routes import network

DRIVES = [drive(SOUTH, WEST, 100), drive(SOUTH, WEST, 200, kind="truck"), drive(EAST, NORTH, 950)]
SITE = {
    "type": "Feature",
    "properties": {"id": "a"},
    "geometry": {"type": "Point", "coordinates": [13.4, 52.5]},
}
ORIGIN = "--origin=52.5,13.4"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sites.csv").write_text("id,name,lat,lon\na,Market Square,52.5,13.4\n")
    (tmp_path / "fcd.xml").write_text(fcd(DRIVES, 1000))
    return tmp_path


def counted(tracks, *options, sites="sites.csv"):
    return json.loads(run("count", tracks, "--sites", sites, "--json", *options))


def spans(document):
    return [(each["start"], round(each["watched_s"])) for each in document["bins"]]


def test_a_simulation_is_counted_from_its_second_0(folder):
    found = counted("fcd.xml", ORIGIN)
    first, second = "1970-01-01T00:00:00+00:00", "1970-01-01T00:15:00+00:00"
    assert found["counts"] == [
        {"site": "a", "start": first, "approach": "NB", "turn": "left", "class": "car", "vehicles": 1},
        {"site": "a", "start": first, "approach": "NB", "turn": "left", "class": "truck", "vehicles": 1},
        {"site": "a", "start": second, "approach": "WB", "turn": "right", "class": "car", "vehicles": 1},
    ]
    assert spans(found) == [(first, 900), (second, 100)]


def test_the_table_is_in_local_time(folder):
    lines = run(
        "count", "fcd.xml", "--sites", "sites.csv", ORIGIN, "--start", "2026-05-14 07:10"
    ).splitlines()
    assert [line.split() for line in lines[:4]] == [
        ["a,", "Market", "Square:", "3", "vehicles,", "4", "legs"],
        ["start", "watched", "s", "NBL", "WBR", "unassigned", "total"],
        ["2026-05-14", "07:00", "300", "2", "0", "0", "2"],
        ["2026-05-14", "07:15", "700", "0", "1", "0", "1"],
    ]


def film(folder, drives, began, spelling="%Y-%m-%d %H:%M:%S"):
    rows = ["Vehicle_ID,Timestamp,Latitude,Longitude"]
    for number, each in enumerate(drives):
        times_s = range(round(each.times_s[0]), round(each.times_s[0]) + 20)
        for time_s, (lat, lon) in zip(times_s, on_earth(BARE, each.at(times_s)), strict=True):
            time = datetime.fromisoformat(began) + timedelta(seconds=time_s)
            rows.append(f"{number},{time:{spelling}},{lat},{lon}")
    (folder / "drone.csv").write_text("\n".join(rows))


@pytest.mark.parametrize(
    ("spelling", "options", "hour"),
    [
        ("%Y-%m-%d %H:%M:%S", (), 8),
        ("%Y-%m-%dT%H:%M:%SZ", (), 10),
        ("%d/%m/%Y %H:%M:%S", ("--date-order=day-first",), 8),
        ("%H:%M:%S", ("--start=2026-05-04",), 8),
    ],
)
def test_a_recording_keeps_its_times_and_its_breaks_are_unwatched(folder, spelling, options, hour):
    film(folder, DRIVES, "2026-05-04 08:00", spelling)
    starts = [f"2026-05-04T{hour:02}:{minute}:00+02:00" for minute in ("00", "15")]
    assert spans(counted("drone.csv", *options)) == list(zip(starts, (40, 20), strict=True))


def test_a_site_is_unwatched_while_the_next_junction_is_filmed(folder):
    (lat, lon), later = on_earth(BARE, np.array([200j]))[0], drive(SOUTH, NORTH, 950)
    (folder / "sites.csv").write_text(f"id,lat,lon\na,52.5,13.4\nb,{lat},{lon}\n")
    film(folder, [drive(SOUTH, NORTH, 100), replace(later, corners=later.corners + 200j)], "2026-05-04 08:00")
    found = counted("drone.csv")
    assert [each["site"] for each in found["bins"]] == ["a", "b"]
    assert spans(found) == [("2026-05-04T08:00:00+02:00", 20), ("2026-05-04T08:15:00+02:00", 20)]


def test_times_of_day_run_on_through_midnight(folder):
    film(folder, [drive(SOUTH, WEST, 62)], "2026-05-04 23:59", "%H:%M:%S")
    found = counted("drone.csv", "--start=2026-05-04")
    assert spans(found) == [("2026-05-04T23:45:00+02:00", 8), ("2026-05-05T00:00:00+02:00", 12)]
    assert ([each["turn"] for each in found["counts"]], found["unassigned"]) == (["left"], 0)


@pytest.mark.parametrize(("day", "fate"), [("2026-10-25", "comes twice"), ("2026-03-29", "is skipped")])
def test_local_times_that_a_clock_change_makes_unclear_are_refused(folder, day, fate):
    film(folder, DRIVES[:1], f"{day} 02:30")
    with pytest.raises(InputError, match=f"{day} 02:30 {fate}"):
        counted("drone.csv")


def test_the_table_tells_apart_the_hour_that_comes_twice(folder):
    table = run("count", "fcd.xml", "--sites=sites.csv", ORIGIN, "--start=2026-10-25T02:45+02:00")
    assert [line.split()[1:3] for line in table.splitlines()[2:4]] == [["02:45", "CEST"], ["02:00", "CET"]]


def test_sumos_edges_are_found_for_proposed_legs(folder):
    net = network(folder, BARE, (NORTH, EAST, SOUTH, WEST))
    counted("fcd.xml", ORIGIN, "--report=turns.xml", f"--network={net}")
    turns = [each.attrib for each in ElementTree.parse("turns.xml").iter("edgeRelation")]
    assert [(t["from"], t["to"], t["count"]) for t in turns if t["count"] != "0"] == [("in2", "out3", "2")]


def test_an_unclear_date_is_refused(folder):
    film(folder, DRIVES, "2026-05-04 08:00", "%d/%m/%Y %H:%M:%S")
    with pytest.raises(InputError, match="--date-order"):
        counted("drone.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "--origin"),
        (("--origin=48,11",), "no vehicle comes near any site"),
        ((ORIGIN, "--start=soon"), "--start: expected"),
        ((ORIGIN, "--write-sites=sites.csv"), "one of the files to read"),
        (("--report=turns.xml",), "need --network FILE"),
        (("--report=turns.xml", "--network=sites.csv"), "not a whole SUMO network"),
        (("--network=sites.csv",), "needs --report FILE.xml"),
        ((ORIGIN, "--report=counts.doc"), "--report counts.doc: expected"),
    ],
)
def test_mistakes_are_named(folder, options, message):
    with pytest.raises(InputError, match=message):
        counted("fcd.xml", *options)


def test_proposed_legs_are_written_read_back_and_kept_in_a_scenario(folder):
    first = counted("fcd.xml", ORIGIN, "--write-sites=legs.geojson", "--report=counts.html")
    assert "Market Square" in (folder / "counts.html").read_text()
    assert counted("fcd.xml", ORIGIN, sites="legs.geojson")["counts"] == first["counts"]
    run("scenario", "--sites=legs.geojson", "--drones=2", "--out=town.toml")
    (site,) = load_scenario("town.toml").sites
    assert site.name == "Market Square"
    assert sorted(round(leg.bearing_deg) % 360 for leg in site.legs) == [NORTH, EAST, SOUTH, WEST]


def test_a_scenario_keeps_the_names_in_a_count_file(folder):
    rows = (f"7,Mill Lane,52.5,13.4,2026-05-04 {hour:02}:00,100\n" for hour in range(24))
    (folder / "counts.csv").write_text("site_id,site_name,lat,lon,time,vehicles\n" + "".join(rows))
    run("scenario", "--counts=counts.csv", "--drones=2", "--out=town.toml")
    assert [(site.id, site.name) for site in load_scenario("town.toml").sites] == [("7", "Mill Lane")]


def shape(coordinates, **properties):
    kind = "LineString" if isinstance(coordinates[0], list) else "Point"
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": kind, "coordinates": coordinates},
    }


def legs_in(folder, *features):
    (folder / "map.geojson").write_text(json.dumps({"features": [SITE, *features]}))
    (site,) = read_sites(folder / "map.geojson").sites
    return site.legs


def test_legs_are_lines_drawn_either_way_or_points(folder):
    inward = shape([[13.4, 52.503], [13.4, 52.5]], site="a", name="North Road", sumo_in="-12")
    north, east = legs_in(folder, inward, shape([13.401, 52.5], kind="leg"))
    assert (north.name, north.sumo_in, north.bearing_deg % 360) == ("North Road", "-12", 0)
    assert (east.lat, east.lon) == (52.5, 13.401)
    through = shape([[13.398, 52.5], [13.4, 52.5], [13.403, 52.5]])
    assert [leg.bearing_deg for leg in legs_in(folder, through)] == [EAST, WEST]
    (folder / "sites.csv").write_text("kind,id,site,lat,lon\nsite,a,,52.5,13.4\nleg,,a,52.5,13.401\n")
    assert read_sites(folder / "sites.csv").sites[0].legs == (east,)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([shape([13.401, 52.5], kind="leg", site="b")], "feature 2: it is a leg of 'b', but no site"),
        ([shape([14, 52.5], kind="leg")], "feature 2: a leg must reach 10 to 2,000 m"),
        (
            [shape([13.401, 52.5], kind="leg"), shape([13.402, 52.5], kind="leg")],
            "feature 3: 'a' has two legs",
        ),
    ],
)
def test_bad_legs_are_named(folder, features, message):
    with pytest.raises(InputError, match=message):
        legs_in(folder, *features)
