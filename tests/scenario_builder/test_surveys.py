import json
from datetime import date

import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.options import CountOptions
from cgrdqn.inputs.counts.reader import read_counts
from cgrdqn.inputs.docks import read_docks
from cgrdqn.scenario_builder.surveys import SurveyChoice
from cgrdqn.world.scenario import load_scenario
from cgrdqn_cli.main import app

# 16 May 2025 is a Friday.
COUNTS = """site,lat,lon,time,vehicles
a,52.43,13.54,2025-05-16 07:00,1000
a,52.43,13.54,2025-05-16 08:00,900
a,52.43,13.54,2025-05-17 07:00,200
a,52.43,13.54,2025-05-17 08:00,300
a,52.43,13.54,2025-05-17 09:00,400
b,52.44,13.55,2025-05-18 07:00,50
b,52.44,13.55,2025-05-18 08:00,70
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "counts.csv").write_text(COUNTS)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def make(words, out="made.toml"):
    CliRunner().invoke(app, ["scenario", "--out", out, "--force", *words.split()], catch_exceptions=False)
    return load_scenario(out)


def test_options_become_a_survey_whose_zones_are_found_from_its_folder(folder):
    ring = [[13, 52], [13.1, 52], [13.1, 52.1], [13, 52]]
    zone = {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    (folder / "zones.json").write_text(json.dumps({"type": "FeatureCollection", "features": [zone]}))
    (folder / "docks.csv").write_text(
        "Name;Latitude;Longitude;Drones\nroof;52,431;13,541;3\nyard;52,44;13,56;\n"
    )
    (folder / "sub").mkdir()
    made = make(
        "--counts counts.csv --windows 06:30-09:00,15:00-16:00 --windows 22:00-01:00 --start 2027-05-06 "
        "--days 6 --no-weekends --share 0.25 --zones zones.json --preset swap --docks docks.csv",
        "sub/made.toml",
    )
    assert made.survey.windows == ("06:30-09:00", "15:00-16:00", "22:00-01:00")
    assert [day.day for day in made.survey.dates] == [6, 7, 10, 11]
    assert (made.survey.share, made.survey.zones, made.airframe.packs) == (0.25, folder / "zones.json", 8)
    assert [(dock.id, dock.lat, dock.drones) for dock in made.docks] == [
        ("roof", 52.431, 3),
        ("yard", 52.44, 1),
    ]


def test_a_survey_keeps_every_site_whatever_is_said_of_drones():
    plain = make("--counts counts.csv --start 2027-05-03")
    assert len(plain.sites) == 2
    assert make("--counts counts.csv --start 2027-05-03 --drones 1 --per-site 3") == plain


def test_a_built_in_scenario_can_be_given_a_survey():
    made = make("--like reference --days 1 --preset dock2")
    assert (made.survey.days, made.airframe.battery_wh) == (1, 115)


@pytest.mark.parametrize("options", ["", "--windows 07:00-08:00"])
def test_a_copy_of_the_town_keeps_its_zones_wherever_the_package_is(options, tmp_path):
    made, town = make(f"--like town {options}").survey, load_scenario("town").survey
    assert (made.zones, made.height_m) == (town.zones, town.height_m)
    (written,) = tmp_path.glob("*.toml")
    assert 'zones = "built-in:town-zones.json"' in written.read_text()


@pytest.mark.parametrize("today", [date(2027, 4, 26), date(2027, 5, 2)])
def test_the_default_is_both_peaks_of_next_week(today):
    survey = SurveyChoice(today).table()
    assert survey.dates == [date(2027, 5, day) for day in range(3, 8)]
    assert survey.windows == ("07:00-09:00", "16:00-18:00")


@pytest.mark.parametrize(
    ("words", "at_seven"),
    [
        ("", 1000),
        ("--start 2027-05-03 --days 7", 600),
        ("--start 2027-05-03 --days 7 --no-weekends", 1000),
        ("--typical-day all", 600),
        ("--drones 2", 600),
        ("--drones 2 --typical-day weekdays", 1000),
    ],
)
def test_a_weekday_survey_takes_its_typical_day_from_weekdays(words, at_seven):
    a, b = make(f"--counts counts.csv {words}").sites
    assert (a.hourly_vph[7], a.hourly_vph[9], b.hourly_vph[7]) == (at_seven, 400, 50)


def test_an_approach_counted_only_at_the_weekend_stays_in_its_junction(folder):
    rows = [("16", "x", 100), ("17", "x", 100), ("17", "y", 40)]
    lines = (f"a,{arm},2025-05-{day} 0{hour}:00,{count}\n" for day, arm, count in rows for hour in (7, 8))
    (folder / "arms.csv").write_text("site,approach,time,vehicles\n" + "".join(lines))
    assert read_counts(folder / "arms.csv", CountOptions(weekdays=True)).sites[0].hourly_vph[7] == 140


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("a/b,52.4,13.5,1", "row 2.*slash"),
        ("a,52.4,13.5,1.5", "whole number"),
        ("a,52.4,13.5,0", "from 1 to"),
    ],
)
def test_a_bad_dock_is_named(folder, row, said):
    (folder / "docks.csv").write_text(f"id,lat,lon,drones\n{row}\n")
    with pytest.raises(InputError, match=said):
        read_docks(folder / "docks.csv")
