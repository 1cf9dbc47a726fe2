"""Logs whose true values are known: ArduCopter 4.6.2's own, and small invented ones."""

import asyncio
import uuid
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import pytest

from cgrdqn.bridge.choices import Choices
from cgrdqn.bridge.gateway import Gateway, NewFleet
from cgrdqn.bridge.mavlink.framing import Deframer, LinkStats
from cgrdqn.bridge.mavlink.tlog import read_tlog
from cgrdqn.bridge.registry import Registry
from cgrdqn.bridge.wiring import run_bridge
from cgrdqn.client.http import Connection
from cgrdqn.errors import InputError
from support.needs import real_data
from support.running import TOKEN, FleetClient

LOGS = Path(__file__).parent / "logs"


def reports(path):
    """What would be reported at each message, by its time."""
    registry, said = Registry(Choices(), lambda *_: None), {}
    for at_s, message in read_tlog(path, LinkStats()):
        registry.take(message, None, at_s)
        said[at_s] = registry.by_system[1].report(1, 1, at_s)
    return said


def changes(said, figure):
    figures = [(at_s, figure(report)) for at_s, report in said.items()]
    return [now for before, now in pairwise(figures) if before[1] != now[1]]


def replay(service, path):
    fleet, registry = FleetClient(service.http, uuid.uuid4().hex), Registry(Choices(), lambda *_: None)
    gateway = Gateway(Connection(service.url, TOKEN), fleet.id, registry, NewFleet(slot_s=4))
    summary = asyncio.run(run_bridge([str(path)], gateway, print, real_time=False))
    return summary.drones[0], fleet.get("/totals")["total"]


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("capturing", {"level": 3, "confirmed_level": 3}),
        ("camera_battery", {"battery_pct": None}),
        ("zero_pack", {"battery_pct": None}),
        ("failsafe_on_ground", {"lat": None, "level": 0}),
        ("companion", {"lat": 48.1234567, "battery_pct": 80}),
    ],
)
def test_what_is_reported(name, right):
    *_, last = reports(LOGS / f"{name}.tlog").values()
    assert last.model_dump(include=set(right)) == right


def test_heartbeats_alone_are_refused_with_what_to_set(service):
    with pytest.raises(InputError, match=r"mav1: no position is streamed\. Set SR1_POSITION .*SR1_EXT_STAT"):
        replay(service, LOGS / "heartbeat_only.tlog")


def test_a_camera_that_shot_throughout_saved_nothing_and_saw_its_site(service):
    drone, total = replay(service, LOGS / "capturing.tlog")
    assert (drone.confirmed_on_s, drone.maybe_on_s) == (59, 0)
    assert drone.at_most_wh == pytest.approx(30 * 59 / 3600)
    assert total["sensing_wh"] == pytest.approx(total["always_on_wh"]) != 0
    assert total["mean_accuracy"] >= total["planned_mean_accuracy"] > 0


@pytest.mark.parametrize(
    ("began", "met_share"), [("2021-06-15T11:00Z", 1), ("2021-06-15T23:00Z", 0), ("1970-01-01T00:00Z", 1)]
)
def test_a_log_is_judged_by_its_own_sun_or_without_a_date_by_noons(service, tmp_path, began, met_share):
    log = bytearray((LOGS / "capturing.tlog").read_bytes())
    starts = [start for start, message in Deframer(LinkStats(), 8).scan(bytes(log), whole=True) if message]
    shift_us = int(datetime.fromisoformat(began).timestamp() * 1e6) - int.from_bytes(log[:8])
    for start in starts:
        log[start - 8 : start] = (int.from_bytes(log[start - 8 : start]) + shift_us).to_bytes(8)
    (path := tmp_path / "flight.tlog").write_bytes(log)
    assert replay(service, path)[1]["met_share"] == met_share


def test_a_fleets_start_is_fixed_and_only_for_a_stepped_one(service):
    fleet = FleetClient(service.http, uuid.uuid4().hex)
    spec = {
        "sites": [{"id": "a", "lat": 48, "lon": 11}],
        "stepped": True,
        "starts_at": "2021-06-15T11:00:00Z",
    }
    changes = [{"stepped": False}, {}, {}, {"starts_at": "2021-06-16T11:00:00Z"}]
    assert [fleet.call("PUT", "", spec | each).status_code for each in changes] == [422, 200, 200, 409]
    assert fleet.get()["clock"]["time_ms"] == 1_623_754_801_000


def test_a_camera_that_nothing_shows_saves_nothing_and_meets_nothing(service):
    drone, total = replay(service, LOGS / "companion.tlog")
    assert (drone.confirmed_on_s, drone.maybe_on_s) == (0, 59)
    assert "nothing shows whether its payload runs" in drone.missing[0]
    assert total["sensing_wh"] == pytest.approx(total["always_on_wh"]) != 0
    assert 0 == total["mean_accuracy"] < total["planned_mean_accuracy"]


@pytest.mark.parametrize(
    ("name", "airborne_s", "levels", "battery_pct"),
    [
        (
            "camera-switched",
            [3.4, 101.2],
            {7.1: 2, 11.1: 3, 27.1: 1, 39.1: 2, 53.1: 3, 67.1: 0, 81.1: 2, 101.5: 0},
            77,
        ),
        ("failsafe-landing", [3.4, 30.3], {7.4: 2, 11.4: 3, 30.3: 0}, 93),
        ("mission", [3.3, 308.8], {}, 26),
    ],
)
def test_arducopters_own_flights(name, airborne_s, levels, battery_pct):
    said = reports(real_data(f"arducopter-logs/{name}.tlog"))
    aloft, confirmed = changes(said, lambda r: r.lat is not None), changes(said, lambda r: r.confirmed_level)
    assert [at_s for at_s, _ in aloft] == pytest.approx(airborne_s, abs=1)
    assert [level for _, level in confirmed] == list(levels.values())
    assert [at_s for at_s, _ in confirmed] == pytest.approx(list(levels), abs=1.1)
    assert said[max(said)].battery_pct == battery_pct
