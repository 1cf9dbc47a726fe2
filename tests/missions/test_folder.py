import csv
import json
import re
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.missions import folder
from cgrdqn.missions.briefing import Briefing
from cgrdqn.missions.folder import plan_files, replace_plan
from cgrdqn.sorties.planner import plan
from cgrdqn_cli.main import app
from support.sorties.cases import survey

SITES = 'format = 1\n[[sites]]\nid = "a"\nname = "\\u001b[31mMarket"\nlat = 52.435\nlon = 13.54\n'
SURVEY = '[survey]\nstart = 2027-05-03\nwindows = ["07:00-07:10"]\n'
DOCKS = '[[docks]]\nid = "depot"\nlat = 52.43\nlon = 13.54\n'


def files_of(problem):
    return plan_files(Briefing("town", problem, plan(problem, effort=0)))


@pytest.fixture(scope="module")
def long():
    return files_of(survey([(600, 0)], 3))


@pytest.fixture(scope="module")
def short():
    return files_of(survey([(600, 0)], 1, windows=["09:00-09:10"]))


def contents(path):
    return {str(each.relative_to(path)): each.read_bytes() for each in path.rglob("[!.]*") if each.is_file()}


def test_a_new_plan_replaces_the_whole_of_an_earlier_one_and_nothing_else(long, short, tmp_path):
    replace_plan(tmp_path, long)
    own = {"notes.txt": b"mine", "dji/mine.kmz": b"mine"}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    replace_plan(tmp_path, short)
    assert (contents(tmp_path), bool(long.keys() - short.keys())) == (short | own, True)


@pytest.mark.parametrize("suffix", [".kmz", "sorties.csv"])
def test_a_file_that_was_edited_stops_everything(long, short, suffix, tmp_path):
    replace_plan(tmp_path, long)
    (tmp_path / (name := next(name for name in long if name.endswith(suffix)))).write_bytes(b"edited")
    with pytest.raises(InputError, match=f"{name} was changed"):
        replace_plan(tmp_path, short)
    assert contents(tmp_path) == long | {name: b"edited"}


def test_a_link_is_not_written_through(short, tmp_path):
    (tmp_path / "plan.html").symlink_to("mine.html")
    with pytest.raises(InputError, match="is not from a plan"):
        replace_plan(tmp_path, short)
    assert contents(tmp_path) == {}


def test_a_run_that_was_cut_short_is_cleared_up_by_the_next(long, short, tmp_path, monkeypatch):
    def write_one(files):
        path, content = next(iter(files.items()))
        path.write_bytes(content)
        raise KeyboardInterrupt

    replace_plan(tmp_path, long)
    monkeypatch.setattr(folder, "write_together", write_one)
    with pytest.raises(KeyboardInterrupt):
        replace_plan(tmp_path, short)
    monkeypatch.undo()
    replace_plan(tmp_path, short)
    assert contents(tmp_path) == short


def test_names_stay_text_in_the_tables_and_out_of_paths_and_missions():
    problem = survey([(600, 0), (40_000, 0)], [((0, 0), 1), ((50, 0), 1)])
    sites = [site.model_copy(update={"id": f"=cmd|{site.id}", "name": "@SUM(1)"}) for site in problem.sites]
    docks = [
        d.model_copy(update={"id": name}) for d, name in zip(problem.docks, ("=..<é>", "東"), strict=True)
    ]
    files = files_of(replace(problem, sites=sites, docks=docks))
    missions = [name for name in files if "/" in name]
    assert all(re.fullmatch(r"\w+/[0-9a-z-]+\.(plan|kmz)", name, re.ASCII) for name in missions)
    tables = {
        name: list(csv.DictReader(files[f"{name}.csv"].decode("utf-8-sig").splitlines()))
        for name in ("sorties", "visits", "gaps")
    }
    cells = {cell for rows in tables.values() for row in rows for cell in row.values()}
    assert ({"'=..<é>", "'=cmd|s1", "'@SUM(1)"} < cells, [c for c in cells if c[0] in "=@"]) == (True, [])
    assert [f"dji/{row['mission']}.kmz" for row in tables["sorties"]] == missions[1::2]
    assert (round(float(tables["visits"][0]["lat"]), 2), tables["gaps"][0]["cause"]) == (
        52.43,
        "out_of_range",
    )


def run(tmp_path, text, *words):
    (tmp_path / "town.toml").write_text(text)
    return CliRunner().invoke(app, ["sorties", "--scenario", str(tmp_path / "town.toml"), *map(str, words)])


def test_the_command_prints_json_or_a_summary_and_says_that_nothing_has_flown(tmp_path):
    done = run(tmp_path, SITES + SURVEY + DOCKS, "--json", "--out", tmp_path / "out")
    assert json.loads(done.stdout) == json.loads((tmp_path / "out/plan.json").read_text())
    assert json.loads(done.stdout)["watched_share"] == 1
    assert "No real aircraft has flown" in done.stderr
    lines = run(tmp_path, SITES + SURVEY + DOCKS, "--weather", "day").stdout.splitlines()
    assert [r"\x1b[31mMarket", "100.0", "%", "1"] in [line.split() for line in lines]
    assert lines[-2].startswith("No wind is known")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SITES + SURVEY, "no [[docks]]"),
        (SITES + SURVEY.replace("07:10", "7") + DOCKS, "survey.windows"),
        (SITES + SURVEY + 'zones = "gone.json"\n' + DOCKS, "survey.zones"),
        (SITES + SURVEY + DOCKS + '[airframe]\npreset = "dock9"\n', "airframe.preset"),
        (SITES + DOCKS + '[survey]\nstart = 2027-03-28\nwindows = ["02:30-03:00"]\n', "survey.windows"),
    ],
)
def test_bad_input_names_its_field(text, cause, tmp_path):
    error = run(tmp_path, text).exception
    assert (isinstance(error, InputError), cause in str(error)) == (True, True), repr(error)
