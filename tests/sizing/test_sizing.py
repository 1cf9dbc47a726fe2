import json
import math
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from pyproj import Geod
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.inputs.docks import read_docks
from cgrdqn.inputs.sites import read_sites
from cgrdqn.model.settings import Weather
from cgrdqn.sizing import folder, search, words
from cgrdqn.sizing.figures import planned_figures
from cgrdqn.sizing.fleets import Fleets
from cgrdqn.sizing.lost_hours import lost_hours
from cgrdqn.sizing.places import choose_places
from cgrdqn.sizing.posing import posed
from cgrdqn.sizing.study import Request, size_fleet
from cgrdqn.sorties.planner import plan
from cgrdqn.world.scenario import Conditions, load_scenario, parse_scenario
from cgrdqn.world.surveying import survey_problem
from cgrdqn.world.weather_replay import WeatherReplay
from cgrdqn_cli.main import app

EARTH, TODAY = Geod(ellps="WGS84"), date(2027, 4, 28)
NOON = 'start = 2027-05-03\nwindows = ["11:00-13:00"]'


@pytest.fixture(autouse=True)
def little_effort(monkeypatch):
    monkeypatch.setattr(search, "DEFAULT_EFFORT", 100)
    monkeypatch.setattr(search, "_TRIMMING_EFFORT", 100)


def at(metres, bearing=90):
    return EARTH.fwd(13.54, 52.43, bearing, metres)[:2]


def entry(table, name, point, more=""):
    return f'[[{table}]]\nid = "{name}"\nlon = {point[0]}\nlat = {point[1]}\n{more}\n'


def text(points, survey=NOON, tables="", weather="day"):
    sites = "".join(entry("sites", f"s{number}", point) for number, point in enumerate(points))
    survey = survey and f"[survey]\n{survey}"
    return f'format = 1\n[conditions]\nweather = "{weather}"\n{survey}\n{tables}\n{sites}'


def scenario(*args, path=Path("t.toml"), **kwargs):
    return posed(parse_scenario(text(*args, **kwargs), path), None, TODAY)[0]


def zones_file(tmp_path, *squares):
    """Each square is how far east its middle is, half its diagonal, and its properties."""
    features = [
        {
            "type": "Feature",
            "properties": properties,
            "geometry": {
                "type": "Polygon",
                "coordinates": [[EARTH.fwd(*at(east_m), 45 + 90 * (n % 4), half_m)[:2] for n in range(5)]],
            },
        }
        for east_m, half_m, properties in squares
    ]
    (tmp_path / "zones.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return f'{NOON}\nzones = "zones.json"'


@pytest.mark.parametrize(("sites", "metres"), [(2, 300), (3, 1_000)])
def test_equal_distances_give_the_closed_forms_fleet(sites, metres, monkeypatch):
    monkeypatch.undo()  # The second case leaves little slack, and needs the search's usual effort.
    ring = [at(metres, 360 * number / sites) for number in range(sites)]
    long_watch = 'start = 2027-05-03\nwindows = ["06:00-18:00"]'
    sized = scenario(ring, long_watch, entry("docks", "depot", at(0)))
    problem = search.without_crews(survey_problem(sized))
    # 150 Wh from 95 % to 20 %, with 10 % in hand. It hovers at 191 W, and senses at 30 W on station.
    usable_wh = 150 * 0.75 / 1.1
    trip_s = 2 * (metres + 20) / 12 + 120 / 6 + 120 / 2.5 + 2 * (20 / 6 + 20 / 2.5)
    stay_s = (usable_wh - trip_s * 191 / 3600) / 221 * 3600 - 10
    closed_form = sites * (trip_s + 10 + stay_s + 180 + usable_wh / 266 * 3600) / stay_s
    fleets = Fleets(problem, choose_places(problem, 1_000))
    assert fleets.closed_form == pytest.approx(closed_form, rel=0.02)
    assert search.smallest(fleets, 1).fleet == (math.ceil(closed_form),)


def test_docks_are_few_near_and_clear_of_zones(tmp_path):
    survey = zones_file(tmp_path, (300, 700, {"upper": 30}), (9_000, 300, {}))
    sized = scenario([at(0), at(600), at(5_000), at(9_000)], survey, path=tmp_path / "t.toml")
    places = choose_places(survey_problem(sized), 1_000)
    assert (places.home, places.unflyable) == ({"s0": 0, "s1": 0, "s2": 1}, {"s3": "zone"})
    first, second = ((dock.lon, dock.lat) for dock in places.docks)
    assert EARTH.inv(*at(300), *first)[2] > 700 / math.sqrt(2)
    assert 60 <= EARTH.inv(*at(5_000), *second)[2] < 300


def test_a_dock_goes_further_off_when_a_low_zone_covers_all_the_ground_nearby(tmp_path):
    sized = scenario([at(0)], zones_file(tmp_path, (0, 2_000, {"upper": 30})), path=tmp_path / "t.toml")
    (dock,) = choose_places(survey_problem(sized), 1_000).docks
    assert 1_414 < EARTH.inv(*at(0), dock.lon, dock.lat)[2] < 3_000


def test_given_docks_are_judged_and_chosen_among_and_a_site_beyond_them_is_named():
    docks = entry("docks", "near", at(200)) + entry("docks", "far", at(-20_000), "drones = 4")
    sizing = size_fleet(scenario([at(0), at(8_000)], tables=docks), Request())
    assert [(dock.id, dock.drones) for dock in sizing.needed.docks] == [("near", 2)]
    assert (sizing.needed.share, sizing.cause) == (0.5, "out_of_range")
    assert (sizing.given.drones, 0.2 < sizing.given.share < 0.35) == (5, True)
    assert "'s1' cannot be flown: no dock within range." in words.verdict(sizing)


def test_a_low_share_leaves_no_site_out():
    sizing = size_fleet(scenario([at(0), at(300), at(9_000)]), Request(share=0.1))
    assert sizing.needed.drones == 2
    assert all(sizing.needed.site_shares.values())


@pytest.mark.parametrize(
    ("tables", "cause"),
    [("[limits]\nmax_airborne = 1", "max_airborne"), ("[limits]\nmax_active = 1", "max_active")],
)
def test_a_limit_that_no_fleet_can_overcome_is_named(tables, cause):
    sizing = size_fleet(scenario([at(0), at(300)], tables=tables), Request(share=0.95))
    assert (sizing.cause, sizing.needed.drones <= 4) == (cause, True)


def test_a_gale_gives_no_fleet():
    gale = Conditions(weather="day", wind_m_s=20)
    sizing = size_fleet(scenario([at(0)]).model_copy(update={"conditions": gale}), Request())
    assert (sizing.fleet, words.verdict(sizing)[0]) == (None, "Nothing can be flown: too much wind.")


def test_a_named_weather_sizes_for_its_crews():
    sized = scenario([at(0)], weather="fog")
    watching, meeting = (size_fleet(sized, Request(weathers=names)) for names in ((), ("fog",)))
    assert (watching.needed.drones, meeting.needed.drones, dict(meeting.by_weather)["fog"].crew) == (2, 6, 3)


def test_the_windiest_day_that_can_be_flown_stands_for_the_survey():
    problem = survey_problem(scenario([at(0)], f"{NOON}\ndays = 3"))
    winds = [
        (since_s - 7_200, Weather(wind_m_s=m_s))
        for (since_s, _), m_s in zip(problem.windows, (20, 1, 4), strict=True)
    ]
    assert search.hardest_day(replace(problem, forecast=winds)).survey.dates == [date(2027, 5, 5)]


def test_a_fleet_that_falls_short_of_the_whole_survey_grows_where_the_gaps_are():
    problem = survey_problem(scenario([at(0), at(9_000)]))
    fleets = Fleets(problem, choose_places(problem, 1_000))
    assert search.confirmed(fleets, (2, 1), search.Goal.of(1, fleets.ample())).fleet == (2, 2)


def test_count_error_is_nothing_for_a_whole_watch_and_grows_as_less_is_watched():
    errors = []
    for share in (1, 0.5, 0.1):
        sized = scenario([at(0)], f"{NOON}\nshare = {share}", entry("docks", "d", at(100), "drones = 3"))
        errors.append(planned_figures(survey_problem(sized), sized.sites, 0).count_error)
    assert errors[0] == 0 < errors[1] < errors[2] < 0.5


@pytest.mark.parametrize(
    ("hours", "wind", "lost"),
    [
        (range(24), lambda day, hour: "27030KT" if (day, hour) in ((15, 10), (15, 20)) else "27003KT", 0.25),
        (range(24), lambda day, hour: "27003KT", 0),
        (range(24), lambda day, hour: "/////KT", "no wind"),
        (range(3), lambda day, hour: "27030KT", "no record"),
    ],
)
def test_hours_lost_are_counted_at_the_surveys_times_over_the_whole_record(tmp_path, hours, wind, lost):
    reports = (f"METAR EDDB {d}{h:02}00Z {wind(d, h)} 9999 02/02 Q1020\n" for d in (15, 16) for h in hours)
    (tmp_path / "metar.txt").write_text("".join(reports))
    sized = scenario(
        [at(0)], tables='[weather]\nfile = "metar.txt"\nmonth = "2025-01"', path=tmp_path / "t.toml"
    )
    found = lost_hours(survey_problem(sized), WeatherReplay(sized.weather, 52.43, 13.54).record)
    assert ("no record" if not found else "no wind" if found.share is None else found.share) == lost


@pytest.mark.parametrize(
    ("airframe", "option", "expected"),
    [
        ("circle_radius_m = 5", None, ("dock3", 150, 266)),
        ("battery_wh = 100", None, ("dock3", 100, 266)),
        ("charge_w = 90", None, (None, 100, 90)),
        ('preset = "swap"', "dock2", ("dock2", 115, 151)),
    ],
)
def test_the_dock_is_a_real_one_unless_the_scenario_has_its_own(airframe, option, expected):
    found = posed(parse_scenario(text([at(0)], tables=f"[airframe]\n{airframe}"), Path("t")), option, TODAY)[
        0
    ]
    assert (found.airframe.preset, found.airframe.battery_wh, found.airframe.charge_w) == expected
    assert found.airframe.packs == 1


def test_a_scenario_of_release_0_2_is_sized_for_a_stated_survey_and_its_fleet_meets_the_share(tmp_path):
    path, out = tmp_path / "town.toml", tmp_path / "new/out"
    path.write_text('name = "$a^$"\n' + text([at(0)], "", entry("drones", "d1", at(0))))

    def run(*more):
        command = ["size", "--scenario", str(path), "--out", str(out), *more]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    said = run("--share", "0.95", "--scheduler", "greedy", "--drone-price", "1000", "--kwh-price", "2")
    assert "this one is assumed: 07:00-09:00, 16:00-18:00, Mon" in said
    assert "The hours lost to weather are not known" in said
    report, fleet = json.loads((out / "size.json").read_text()), load_scenario(str(out / "fleet.toml"))
    assert (report["reached"], report["drones"], report["weather_lost"]) == (True, 2, None)
    planned = plan(survey_problem(fleet), effort=100)
    assert planned.watched_share == report["check"]["share"] >= 0.95
    assert report["check"]["cost"] == pytest.approx(2_000 + planned.energy_wh / 500, abs=0.01)
    assert (out / "size.png").read_bytes().startswith(b"\x89PNG")
    assert tuple(read_docks(out / "stations.geojson").docks) == fleet.docks
    assert [site.id for site in read_sites(out / "stations.geojson").sites] == ["s0"]
    for share, problem in (("0.7", "Add --force"), ("95", "such as 0.95"), ("nan", "such as 0.95")):
        with pytest.raises(InputError, match=problem):
            run("--share", share)


def test_a_given_number_of_drones_is_placed_and_written_without_changing_the_need():
    sizing = size_fleet(scenario([at(0), at(300)]), Request(drones=1))
    assert (sizing.needed.drones, [dock.drones for dock in sizing.fleet.docks]) == (4, [1])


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
