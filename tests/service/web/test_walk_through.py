"""Runs the commands of docs/guide/your-city.md as they are written."""

import html
import json
import re
import shlex
import subprocess
import tomllib

import pytest
from playwright.sync_api import expect

from support.running import CGRDQN, ROOT, TOKEN, cgrdqn, environment, process

pytestmark = pytest.mark.trial


def test_from_a_count_file_to_a_report_and_a_live_fleet(service, visit, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = re.findall(r"```sh\ncgrdqn (.*)\n```", (ROOT / "docs/guide/your-city.md").read_text())
    inspect, scenario, size, demo, register = map(shlex.split, blocks)

    def run(*words, token=TOKEN):
        result = cgrdqn(*words, cwd=tmp_path, CGRDQN_URL=service.url, CGRDQN_TOKEN=token)
        assert result.returncode == 0, result.stderr
        return result.stdout

    sites = json.loads(run(*inspect, "--json"))["sites"]
    names = sorted(site.get("name") or site["id"] for site in sites)
    run(*scenario, "--days", "1"), run(*size)  # One day of the five, sooner.
    docks = tomllib.loads((tmp_path / "sized/fleet.toml").read_text())["docks"]
    drones = sum(dock.get("drones", 1) for dock in docks)
    assert drones > len(sites) == 6

    outputs = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with process([*CGRDQN, *demo], cwd=tmp_path, env=environment(), **outputs) as flying:

        def printed(label):
            return next(line for line in flying.stderr if line.startswith(label)).removeprefix(label)

        page = visit(printed("Console: ").strip())
        variable, _, *report = shlex.split(printed("Report, while this runs: "))
        expect(page.locator(".ground .site.met")).to_have_count(6)
        expect(page.locator(".ground .dock")).to_have_count(len(docks))
        assert sorted(page.locator(".list tbody .named span").all_inner_texts()) == names
        expect(page.locator(".figure", has_text="Drones sensing")).to_contain_text(f"of {drones}")

        page.get_by_role("link", name="Counts").click()
        expect(page.locator(".totals b").first).to_have_text(re.compile("^[1-9]"), timeout=150_000)
        run(*report, token=variable.removeprefix("CGRDQN_TOKEN="))
        page.close()
    written = html.unescape((tmp_path / "report.html").read_text())
    assert [name for name in names if name not in written] == []
    assert re.search(r"[1-9]\d* vehicles? counted", written)

    page = visit(re.search(r"Console: (\S+)", run(*register))[1] + f"&token={TOKEN}")
    expect(page.locator(".ground .drone.silent")).to_have_count(drones)
    expect(page.locator(".ground .dock")).to_have_count(len(docks))
    assert len((tmp_path / "drone-tokens.csv").read_text().splitlines()) == 1 + drones
    page.close()
    service.http.delete("/v1/fleets/town")
