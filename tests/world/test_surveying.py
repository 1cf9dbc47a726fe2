from datetime import datetime

import pytest

from cgrdqn.errors import InputError
from cgrdqn.sorties.planner import plan
from cgrdqn.world.scenario import parse_scenario, scenario_text
from cgrdqn.world.surveying import survey_problem

PLACES = """
[[sites]]
id = "a"
lat = 52.435
lon = 13.54

[[docks]]
id = "depot"
lat = 52.43
lon = 13.54
drones = 3
"""


@pytest.fixture
def scenario(tmp_path):
    def scenario(survey='windows = ["07:00-09:00"]', more="", start="2027-05-03"):
        text = f"format = 1\n{more}\n[survey]\nstart = {start}\n{survey}\n{PLACES}"
        return parse_scenario(text, tmp_path / "town.toml")

    return scenario


def at(text):
    return datetime.fromisoformat(text).timestamp()


def test_windows_follow_the_sites_clock_when_it_changes(scenario):
    problem = survey_problem(scenario('days = 2\nwindows = ["22:00-04:00"]', start="2027-03-27"))
    assert problem.windows == [
        (at("2027-03-27T22:00+01:00"), at("2027-03-28T04:00+02:00")),
        (at("2027-03-28T22:00+02:00"), at("2027-03-29T04:00+02:00")),
    ]


def test_weekends_can_be_left_out(scenario):
    assert [day.day for day in scenario("days = 9\nweekends = false").survey.dates] == [3, 4, 5, 6, 7, 10, 11]


@pytest.mark.parametrize(
    ("survey", "more", "named"),
    [
        ('windows = ["7-9"]', "", r"survey.windows\[0\]"),
        ('windows = ["07:00-25:00"]', "", r"survey.windows\[0\]"),
        ('windows = ["22:00-08:00", "07:00-09:00"]', "", "survey.windows: two of them overlap"),
        ('timezone = "Mars/Olympus"', "", "survey.timezone"),
        ("height_m = 150", "", "survey.height_m"),
        ("share = 0", "", "survey.share"),
        ('zones = "none.json"', "", "survey.zones"),
        ("", '[airframe]\npreset = "dock9"', "airframe.preset"),
        ("", "[limits]\nbattery_reserve_pct = 96", "limits.battery_reserve_pct"),
    ],
)
def test_a_bad_setting_is_named(scenario, survey, more, named):
    with pytest.raises(InputError, match=named):
        scenario(survey, more)


def test_a_survey_is_saved_whole_with_what_overrides_its_preset(scenario, tmp_path):
    (tmp_path / "zones.json").write_text("[]")
    given = scenario(
        'zones = "zones.json"\ntimezone = "Europe/Berlin"', '[airframe]\npreset = "Dock2"\nbattery_wh = 100'
    )
    assert (given.airframe.battery_wh, given.airframe.charge_w) == (100, 151)
    assert parse_scenario(scenario_text(given, tmp_path / "town.toml"), tmp_path / "town.toml") == given


def observed(tmp_path, *reports):
    lines = (f"2027-05-03 {t[:2]}:{t[2:]} EDDB 03{t}Z {wind} 9999 FEW030 12/05 Q1013" for t, wind in reports)
    (tmp_path / "metar.txt").write_text("\n".join(lines))
    return '[weather]\nfile = "metar.txt"'


def test_a_gale_grounds_the_fleet_until_it_drops(scenario, tmp_path):
    weather = observed(tmp_path, ("0420", "27045G62KT"), ("0520", "/////KT"), ("0600", "27004KT"))
    found = plan(survey_problem(scenario(more=weather)), effort=0)
    assert min(sortie.launch for sortie in found.sorties).timestamp() >= at("2027-05-03T06:00Z")
    assert [gap.cause for gap in found.unwatched] == ["wind"]
    assert not found.notes


def test_stale_wind_is_held_and_said_to_be(scenario, tmp_path):
    found = plan(survey_problem(scenario(more=observed(tmp_path, ("0020", "27045G62KT")))), effort=0)
    assert not found.sorties
    assert "For 100% of the time the wind is stale" in found.notes[0]


def test_unknown_wind_is_said_to_be(scenario):
    assert "No wind is known for 100%" in " ".join(plan(survey_problem(scenario()), effort=0).notes)
    calm = scenario(more='[conditions]\nweather = "day"\nwind_m_s = 0')
    assert not plan(survey_problem(calm), effort=0).notes
