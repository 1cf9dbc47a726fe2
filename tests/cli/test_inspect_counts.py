import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn_cli import inspect
from cgrdqn_cli.count_options import BIG_FILE_BYTES, parse
from cgrdqn_cli.main import app
from support.running import ROOT

EXAMPLE = ROOT / "examples" / "counts.csv"


def run(*arguments: object) -> str:
    words = ["inspect", "counts", *map(str, arguments)]
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def test_json_of_the_example() -> None:
    document = json.loads(run(EXAMPLE, "--json"))
    bridge = [int(line.split(",")[-1]) for line in EXAMPLE.read_text().splitlines() if "bridge" in line]
    expected = {"id": "bridge", "lat": 52.4389, "lon": 13.5392, "vehicles": sum(bridge), "hourly_vph": bridge}
    assert document["sites"][0] == expected | {"interval_min": 60, "mean_vph": sum(bridge) / 24, "name": None}
    assert (len(document["sites"]), document["skipped_rows"]) == (6, 0)
    assert (document["start"], document["end"]) == ("2025-05-14T00:00:00", "2025-05-14T23:00:00")


def test_the_report_explains_itself_and_keeps_text_as_text(tmp_path: Path) -> None:
    path = tmp_path / "counts.csv"
    path.write_text("site,time,[/n]\n[red]\x1b[2J,1/2/2024 7:00,5\nB,1/2/2024 7:00,?")
    report = " ".join(run(path, "--column=count=[/n]", "--date-order=day-first", "--position=-3.5,9").split())
    assert r"[red]\x1b[2J -3.50000 9.00000 5" in report
    assert "period 2024-02-01 07:00" in report
    assert "count from '[/n]'" in report
    assert "skipped no count from 0 to 10,000,000: row 3" in report


@pytest.mark.parametrize(
    "options",
    [{"column": ["speed=x"]}, {"column": ["site=a", "site=b"]}, {"position": "52"}, {"position": "nan,0"}],
)
def test_bad_options_are_refused(options: dict) -> None:
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        parse(**options)


def test_only_a_big_file_gets_a_progress_bar(monkeypatch: pytest.MonkeyPatch) -> None:
    words = ["inspect", "counts", str(EXAMPLE), "--json"]
    small = CliRunner().invoke(app, words)
    monkeypatch.setitem(BIG_FILE_BYTES, ".csv", 1_000)
    big = CliRunner().invoke(app, words)
    assert (small.stderr, big.stdout) == ("", small.stdout)
    assert "100%" in big.stderr


def test_the_command_module_loads_without_pandas() -> None:
    check = f"import sys, {inspect.__name__}; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
