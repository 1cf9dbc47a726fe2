"""Runs the commands of docs/guide/your-city.md as they are written."""

import json
import re
import shlex
import subprocess

from playwright.sync_api import expect

from support.running import CGRDQN, ROOT, TOKEN, cgrdqn, environment, process


def test_from_a_count_file_to_the_console(service, visit, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = re.findall(r"```sh\ncgrdqn (.*)\n```", (ROOT / "docs/guide/your-city.md").read_text())
    inspect, scenario, size, demo, register = map(shlex.split, blocks)

    def run(*words):
        result = cgrdqn(*words, cwd=tmp_path, CGRDQN_URL=service.url, CGRDQN_TOKEN=TOKEN)
        assert result.returncode == 0, result.stderr
        return result.stdout

    sites = sorted(site["id"] for site in json.loads(run(*inspect, "--json"))["sites"])
    run(*scenario, "--days", "1"), run(*size, "--weather", "day")  # The same fleet, sooner.
    drones = json.loads((tmp_path / "sized/size.json").read_text())["drones"]
    assert drones > len(sites) == 6

    outputs = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with process([*CGRDQN, *demo], cwd=tmp_path, env=environment(), **outputs) as flying:
        page = visit(next(line for line in flying.stderr if line.startswith("Console: ")).split()[1])
        expect(page.locator(".ground .site.met")).to_have_count(6)
        assert sorted(page.locator(".list tbody .named span").all_inner_texts()) == sites
        expect(page.locator(".figure", has_text="Drones sensing")).to_contain_text(f"of {drones}")
        page.close()

    page = visit(re.search(r"Console: (\S+)", run(*register))[1] + f"&token={TOKEN}")
    expect(page.locator(".ground .drone.silent")).to_have_count(drones)
    page.close()
    service.http.delete("/v1/fleets/town")
