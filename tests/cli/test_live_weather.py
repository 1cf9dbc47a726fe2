import json
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn_cli.main import app
from support.running import ROOT, TOKEN, until


def ago(minutes):
    return datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(minutes=minutes)


def piped(service, fleet, text, token=TOKEN):
    words = ["weather", "-", "--fleet", fleet.id, "--url", service.url, "--json"]
    return CliRunner().invoke(app, words, input=text, env={"CGRDQN_TOKEN": token}, catch_exceptions=False)


def test_a_gateway_pipes_in_the_latest_report(service):
    fleet, latest = service.new_fleet(), ago(20)
    reports = f"EDDB {latest:%d%H%M}Z 00000KT 0300 -RA FG\nEDDB {ago(50):%d%H%M}Z 00000KT CAVOK\n"
    result = piped(service, fleet, reports, service.issue("gateway", fleet=fleet.id)["token"])
    assert (json.loads(result.stdout)["stale"], result.stderr) == (False, "")
    status = fleet.get()
    assert (status["weather"]["visibility_m"], status["weather"]["precipitation_mm_h"]) == (300, 1)
    assert (datetime.fromisoformat(status["weather_observed_at"]), status["weather_stale"]) == (latest, False)
    with pytest.raises(InputError, match=r"^standard input: found no report"):
        piped(service, fleet, "<html>Not found</html>")
    assert fleet.get()["weather"]["visibility_m"] == 300


def test_an_old_file_is_used_and_flagged(service):
    fleet = service.new_fleet()
    result = service.cli("weather", ROOT / "examples/weather.txt", "--fleet", fleet.id)
    assert (result.returncode, "visibility 10,000 m, dry" in result.stdout) == (0, True)
    assert "the weather is stale" in result.stderr
    assert fleet.get()["weather_stale"]


def test_weather_goes_stale_as_slots_pass(service):
    fleet = service.new_fleet(slot_s=300)
    assert (fleet.get()["weather_observed_at"], fleet.get()["weather_stale"]) == (None, False)
    fleet.ok("PUT", "/weather", {"visibility_m": 200})
    now = datetime.fromisoformat(fleet.get()["weather_observed_at"])
    assert now.timestamp() * 1000 == pytest.approx(fleet.get()["clock"]["time_ms"], abs=1)
    fleet.ok("PUT", "/weather", {"visibility_m": 200, "observed_at": str(now - timedelta(minutes=88))})
    assert not fleet.get()["weather_stale"]
    fleet.step()
    assert (fleet.get()["weather_stale"], fleet.get()["weather"]["visibility_m"]) == (True, 200)
    fleet.ok("PUT", "/weather", {})
    assert not fleet.get()["weather_stale"]


def test_the_metrics_show_a_live_fleets_stale_weather(service):
    fleet = service.new_fleet(stepped=False, slot_s=0.2)
    try:
        fleet.ok("PUT", "/weather", {"observed_at": str(ago(600))})
        fleet.report("d1", seq=1)
        gauge = f'cgrdqn_fleet_weather_stale{{fleet="{fleet.id}"}} 1.0'
        assert until(lambda: gauge in service.http.get("/metrics").text)
    finally:
        fleet.ok("DELETE", "")


def test_neither_an_override_nor_a_simulation_is_stale(service):
    fleet, simulated = service.new_fleet(), service.new_fleet(simulated=True)
    for each in (fleet, simulated):
        each.ok("PUT", "/weather", {"observed_at": str(ago(600))})
    assert (fleet.get()["weather_stale"], simulated.get()["weather_stale"]) == (True, False)
    assert fleet.override("weather", weather={"visibility_m": 500}).is_success
    fleet.step()
    fleet.step()
    assert not fleet.get()["weather_stale"]


@pytest.mark.parametrize("time", ["2200-01-01T00:00Z", "2025-01-01T00:00"], ids=["future", "no zone"])
def test_a_time_that_could_hide_staleness_is_refused(service, time):
    fleet = service.new_fleet()
    response = fleet.call("PUT", "/weather", {"observed_at": time})
    assert (response.is_client_error, "observed_at" in response.text) == (True, True)
    assert fleet.get()["weather_observed_at"] is None
