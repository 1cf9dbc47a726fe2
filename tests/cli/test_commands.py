import json
import os
import signal
import stat
import subprocess
from contextlib import contextmanager

import httpx
import psutil
import pytest

from cgrdqn.world.scenario import load_scenario
from support.running import CGRDQN, ROOT, SITE, FleetClient, cgrdqn, environment, free_port, process, until


def running(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


@contextmanager
def serving(data_dir):
    port = free_port()
    with (
        process([*CGRDQN, "serve", "--port", port, "--data-dir", data_dir], env=environment()) as child,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):
        until(lambda: http.get("/readyz").is_success)
        http.headers["Authorization"] = f"Bearer {(data_dir / 'admin-token').read_text().strip()}"
        yield child, FleetClient(http, "city")


def test_plan_prints_a_schedule():
    schedule = json.loads(cgrdqn("plan", ROOT / "examples/snapshot.json", "--json").stdout)
    assert (schedule["scheduler"], schedule["commands"][3]["reason"]) == ("cgr-dqn", "low_battery")
    assert "no: drone unavailable (d" in cgrdqn("plan", ROOT / "examples/snapshot.json").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["plan", "junk"], "junk: Invalid JSON"),
        (["plan", "missing.json"], "missing.json: No such file"),
        (["plan", ROOT / "examples/snapshot.json", "--policy", "junk"], "junk: not an ONNX network"),
        (["serve", "--policy", "junk", "--data-dir", "."], "junk: not an ONNX network"),
        (["serve", "--port", 0, "--data-dir", "."], "apt install redis-server"),
        (["serve", "--port", 0, "--data-dir", ".", "--redis-url", "unix://x?timout=1"], "with known options"),
        (["demo", "--scenario", "junk"], "junk: not valid TOML"),
        (["simulate", "--url", "http://127.0.0.1:1"], "set CGRDQN_TOKEN"),
        (["scenario", "--like", "city", "--out", "junk"], "Add --force"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, words, message):
    (tmp_path / "junk").write_text("junk")
    result = cgrdqn(*words, cwd=tmp_path, PATH="")
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert (tmp_path / "junk").read_text() == "junk"


@pytest.mark.trial
def test_from_counts_to_a_demo_with_no_redis_installed(tmp_path):
    made = cgrdqn(
        "scenario", "--counts", ROOT / "examples/counts.csv", "--drones", 12, "--out", "t.toml", cwd=tmp_path
    )
    assert "12 drones watch 6 of the 6 sites" in made.stdout
    result = cgrdqn(
        "demo", "--scenario", "t.toml", "--weather", "day", "--slots", 10, "--json", cwd=tmp_path, PATH=""
    )
    assert "memory://" in result.stderr
    run = json.loads(result.stdout)
    assert (run["slots"], run["max_active"]) == (10, 12)
    assert run["met_share"] > 0.8


def test_the_melbourne_counts_become_a_scenario(melbourne_counts, tmp_path):
    out = tmp_path / "melbourne.toml"
    made = json.loads(
        cgrdqn("scenario", "--counts", melbourne_counts, "--drones", 80, "--out", out, "--json").stdout
    )
    assert made["sites_within_reach"] == {"day": 40, "dusk": 40, "night": 40, "fog": 0, "rain": 40}
    scenario = load_scenario(str(out))
    assert len(scenario.drones) == 80
    names = {site.id: site.name for site in scenario.sites}
    assert all(names.values())
    assert names["0970"] == "WARRIGAL RD / HIGH STREET RD"
    assert all(
        -38 < site.lat < -37.7 and site.hourly_vph[8] > 5 * site.hourly_vph[3] for site in scenario.sites
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
@pytest.mark.trial
def test_a_live_demo_leaves_no_process_behind(redis_server, stop):
    with process(
        [*CGRDQN, "demo"], stdout=subprocess.PIPE, env=environment(), start_new_session=True
    ) as demo:
        assert demo.stdout.readline().startswith("slot 1 ")
        family = psutil.Process(demo.pid).children(recursive=True)
        assert len(family) >= 2  # The service and its Redis, and perhaps by now a child that counts.
        os.killpg(demo.pid, stop)
        rest = demo.stdout.read()
        if stop == signal.SIGINT:
            assert (demo.wait(), running(family), "sites met" in rest) == (0, [], True)
        until(lambda: not running(family))


@pytest.mark.trial
def test_a_private_store_keeps_its_data_through_a_kill_and_admits_one_service(redis_server, tmp_path):
    data_dir = tmp_path / ("a long name " * 10)
    with serving(data_dir) as (first, fleet):
        assert stat.S_IMODE((data_dir / "admin-token").stat().st_mode) == 0o600
        (orphan,) = psutil.Process(first.pid).children()
        assert orphan.net_connections("inet") == []
        assert "in use by another service" in cgrdqn("serve", "--port", 0, "--data-dir", data_dir).stderr
        fleet.ok("PUT", "", {"sites": [SITE], "stepped": True})
        fleet.report("d1", 1)
        schedule = fleet.step()
        first.kill()
    with serving(data_dir) as (second, fleet):
        assert fleet.get("/schedules")["schedules"] == [schedule]
        family = [orphan, *psutil.Process(second.pid).children()]
    assert (second.returncode, running(family)) == (0, [])


def test_the_service_ends_with_an_error_if_its_private_store_dies(redis_server, tmp_path):
    with serving(tmp_path) as (service, _):
        psutil.Process(service.pid).children()[0].kill()
        assert service.wait(60) == 1
