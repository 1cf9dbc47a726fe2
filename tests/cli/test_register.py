import csv
import json
import stat
import uuid

import httpx
import pytest
from typer.testing import CliRunner

from cgrdqn.client import operator as client
from cgrdqn.errors import ConflictError, InputError, UnavailableError
from cgrdqn_cli.main import app
from support.running import TOKEN, FleetClient, bearer

TOWN = f"""format = 1
[limits]
max_active = 2
[[sites]]
id = "[red]market"
lat = 52.4356
lon = 13.5434
hourly_vph = {[100] * 12 + [500] * 12}
[[drones]]
id = "d1"
lat = 52.4358
lon = 13.5431
[[drones]]
id = "=1+1"
lat = 52.4354
lon = 13.5437
"""


@pytest.fixture
def fleet(service):
    return FleetClient(service.http, uuid.uuid4().hex[:12])


@pytest.fixture
def register(service, fleet, tmp_path):
    """In this process, which saves a second of imports for each call."""

    def run(*words, text=TOWN, token=TOKEN):
        (tmp_path / "town.toml").write_text(text)
        command = [
            "register",
            "--scenario",
            tmp_path / "town.toml",
            "--fleet",
            fleet.id,
            "--url",
            service.url,
        ]
        return CliRunner().invoke(
            app, list(map(str, [*command, *words])), env={"CGRDQN_TOKEN": token}, catch_exceptions=False
        )

    yield run
    fleet.call("DELETE", "")  # A live fleet would be scheduled for the rest of the session.


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_sites_and_stations_are_registered_and_each_token_works_for_its_drone_alone(
    service, fleet, register, tmp_path
):
    path = tmp_path / "tokens.csv"
    said = register("--tokens", path).output
    spec = fleet.get()["spec"]
    assert (spec["simulated"], spec["stepped"], spec["limits"]["max_active"]) == (False, False, 2)
    assert [(site["id"], site["traffic_vph"]) for site in spec["sites"]] == [("[red]market", 300)]
    assert {"id": "d1", "lat": 52.4358, "lon": 13.5431} in spec["drones"]
    assert f"{service.url}/console/#fleet={fleet.id}" in said

    tokens = {row["drone"]: row["token"] for row in rows(path)}
    assert (set(tokens), stat.S_IMODE(path.stat().st_mode)) == ({"d1", "'=1+1"}, 0o600)
    assert not any(token in said for token in tokens.values())
    route = f"/v1/fleets/{fleet.id}/drones/d1/reports"
    answers = {
        drone: service.http.post(route, json={"boot": 1, "seq": 1}, headers=bearer(token)).status_code
        for drone, token in tokens.items()
    }
    assert answers == {"d1": 200, "'=1+1": 403}
    with pytest.raises(InputError, match="only copy"):
        register("--tokens", path)
    assert {row["drone"]: row["token"] for row in rows(path)} == tokens


def test_a_fleet_that_differs_is_replaced_only_by_force(fleet, register, tmp_path):
    def outcome(*words, **options):
        return json.loads(register("--json", *words, **options).stdout)["outcome"]

    assert (outcome(), outcome()) == ("created", "unchanged")
    changed = TOWN.replace("max_active = 2", "max_active = 1")
    with pytest.raises(ConflictError, match=r"differs in limits\. Add --force"):
        register("--tokens", tmp_path / "tokens.csv", text=changed)
    assert not (tmp_path / "tokens.csv").exists()
    with pytest.raises(ConflictError, match="is a real one"):
        register("--simulated", "--force")
    with pytest.raises(ConflictError, match="slot_s cannot change"):
        register("--force", text="slot_s = 1\n" + TOWN)
    assert fleet.get()["spec"]["limits"]["max_active"] == 2
    assert outcome("--force", text=changed) == "replaced"
    assert fleet.get()["spec"]["limits"]["max_active"] == 1


def test_corrected_legs_are_kept_unless_the_scenario_gives_others_or_moves_the_site(fleet, register):
    def legs_after(*words, text):
        register(*words, text=text)
        return [leg["name"] for leg in fleet.get()["spec"]["sites"][0].get("legs", [])]

    register()
    legs = [{"lat": 52.436, "lon": 13.5434, "name": "Mill"}, {"lat": 52.4352, "lon": 13.5434, "name": "Quay"}]
    assert fleet.call("PUT", "/sites/[red]market/legs", {"legs": legs, "reason": "As built"}).is_success
    assert "unchanged" in register().stdout
    assert legs_after("--force", text=TOWN.replace("52.4356", "52.43565")) == ["Mill", "Quay"]
    own = 'legs = [{lat = 52.4356, lon = 13.544, name = "E"}, {lat = 52.4356, lon = 13.543, name = "W"}]\n'
    assert legs_after("--force", text=TOWN.replace("hourly_vph", own + "hourly_vph")) == ["E", "W"]
    assert legs_after("--force", text=TOWN.replace("52.4356", "52.4366")) == []


def test_a_simulated_grid_is_marked_and_the_next_command_is_given(fleet, register):
    said = register("--simulated", text="format = 1\n[grid]\nsites = 2\ndrones = 5").stdout
    spec = fleet.get()["spec"]
    assert (spec["simulated"], len(spec["sites"]), len(spec["drones"])) == (True, 2, 5)
    assert f"--fleet {fleet.id} --scenario" in said.splitlines()[-1]


@pytest.mark.parametrize(("refusals", "kept"), [(2, 2), (99, 1)])
def test_a_rate_limit_is_waited_out_and_a_failure_loses_no_token(
    register, tmp_path, monkeypatch, refusals, kept
):
    request, asked, path = httpx.AsyncClient.request, [], tmp_path / "tokens.csv"

    async def limited(self, method, route, **options):
        asked.append(route)
        if 1 < asked.count("/v1/tokens") <= 1 + refusals:
            return httpx.Response(429, json={"detail": "too fast"})
        return await request(self, method, route, **options)

    monkeypatch.setattr(httpx.AsyncClient, "request", limited)
    monkeypatch.setattr(client, "time", type("NoWait", (), {"sleep": staticmethod(lambda _: None)}))
    if kept == 2:
        register("--tokens", path)
    else:
        with pytest.raises(UnavailableError, match="holds the first 1"):
            register("--tokens", path)
    assert len(rows(path)) == kept
