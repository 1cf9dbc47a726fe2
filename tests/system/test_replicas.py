"""Real `cgrdqn serve` processes on one Redis."""

import json
import signal
from collections import Counter

import pytest

from cgrdqn.scheduling.policy import SHIPPED, Policy
from support.running import TOKEN, FleetClient, bearer, replica_processes, until

pytestmark = pytest.mark.patient


def live_fleet(replica, slot_s):
    fleet = replica.new_fleet(stepped=False, slot_s=slot_s, limits={"silent_after_slots": 100})
    fleet.report("d1", 1)
    return fleet


def await_slots(fleet, count):
    """The next `count` schedules, oldest first."""
    first = fleet.get()["clock"]["slot"] + 2
    until(lambda: fleet.get()["clock"]["slot"] >= first + count - 1)
    return [s for s in reversed(fleet.get("/schedules")["schedules"]) if first <= s["slot"] < first + count]


def with_prices(power, miss):
    """The shipped network with another emphasis. The digits keep the file's length, and so its framing."""
    content, emphasis = SHIPPED.read_bytes(), b'"emphasis":{"power":%b,"miss":%b'
    changed = content.replace(emphasis % (b"0.5", b"20.0"), emphasis % (power, miss))
    assert changed != content
    assert len(changed) == len(content)
    return changed


@pytest.mark.trial
@pytest.mark.alone
def test_fleets_spread_over_replicas_and_losing_one_costs_no_slot(own_redis, tmp_path):
    with replica_processes(own_redis.url, tmp_path, 3) as (killed, stopped, survivor):
        fleets = [live_fleet(survivor, 2) for _ in range(6)]
        token = survivor.issue("operator")["token"]
        stopped.http.get("/v1/fleets", headers=bearer(token)), stopped.http.get(f"/v1/{token}?token={token}")
        await_slots(fleets[0], 2)
        replicas = survivor.http.get("/v1/replicas").json()["replicas"]
        assert [len(replica["fleets"]) for replica in replicas] == [2, 2, 2]
        deciders = Counter(s["replica"] for fleet in fleets for s in fleet.get("/schedules")["schedules"])
        assert deciders.keys() == {replica["id"] for replica in replicas}

        killed.kill()
        stopped.process.send_signal(signal.SIGTERM)
        assert stopped.process.wait() == 0
        await_slots(fleets[0], 2)
        assert len(survivor.http.get("/v1/replicas").json()["replicas"]) == 1
        assert [fleet.get("/totals")["total"]["missed_slots"] for fleet in fleets] == [0] * 6

        survivor.process.send_signal(signal.SIGSTOP)
        with own_redis.client() as store:
            back_s = store.time()[0] + 6
            until(lambda: store.time()[0] >= back_s)
        survivor.process.send_signal(signal.SIGCONT)
        fleet = fleets[0]
        await_slots(fleet, 3)
        slots = [schedule["slot"] for schedule in fleet.get("/schedules")["schedules"]]
        missed = slots[0] - slots[-1] + 1 - len(slots)
        assert fleet.get("/totals")["total"]["missed_slots"] == missed > 0
        assert f'missed_slots_total{{fleet="{fleet.id}"}} {missed}.0' in survivor.http.get("/metrics").text

    logs = "".join(replica.log.read_text() for replica in (killed, stopped, survivor))
    events = [json.loads(line) for line in logs.splitlines()]
    assert {"time", "level", "message", "fleet", "event"} <= next(e for e in events if "author" in e).keys()
    assert token not in logs
    assert TOKEN not in logs


@pytest.mark.trial
@pytest.mark.alone
def test_a_policy_is_checked_swapped_in_everywhere_and_rolled_back_with_no_slot_missed(
    own_redis, policy, tmp_path
):
    files = {
        "new": with_prices(b"0.6", b"20.0"),
        "reckless": with_prices(b"1e2", b"0.00"),
        "junk": b"junk",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    new = Policy(tmp_path / "new").digest
    with replica_processes(own_redis.url, tmp_path, 2) as (one, two):
        fleets = [live_fleet(one, 2) for _ in range(2)]
        before = await_slots(fleets[0], 1)[0]
        assert "not an ONNX network" in one.cli("policy", "use", tmp_path / "junk", "--reason", "r").stderr
        assert "failed its check" in one.cli("policy", "use", tmp_path / "reckless", "--reason", "r").stderr

        assert one.cli("policy", "use", tmp_path / "new", "--reason", "retrained").stdout.count(new) == 2
        await_slots(fleets[0], 1)
        assert [fleet.get("/schedule")["policy"] for fleet in fleets] == [new, new]
        replayed = FleetClient(two.http, fleets[0].id).get("/replay", slot=before["slot"])
        assert replayed["replayed"]["policy"] == policy.digest

        assert two.cli("policy", "rollback", "--reason", "worse").stdout.count(policy.digest) == 2
        repeat = one.http.post("/v1/policies/rollback", json={"reason": "worse", "from_digest": new})
        assert repeat.status_code == 409
        await_slots(fleets[0], 1)
        assert [fleet.get("/schedule")["policy"] for fleet in fleets] == [policy.digest] * 2
        assert fleets[0].get("/replay", policy=new)["replayed"]["policy"] == new
        assert [fleet.get("/totals")["total"]["missed_slots"] for fleet in fleets] == [0, 0]
