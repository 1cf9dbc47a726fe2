import signal
import threading
from copy import copy

import pytest

from cgrdqn.errors import InputError
from running import SITE, private_redis, served, until


def committed(fleet):
    return {schedule["slot"]: schedule for schedule in fleet.get("/schedules")["schedules"]}


@pytest.fixture
def own_redis(redis_server, tmp_path):
    with private_redis(redis_server, tmp_path) as server:
        yield server


def test_myopic_stands_in_for_a_policy_that_fails(policy):
    def fail(_):
        raise InputError("broken")

    broken = copy(policy)
    broken.prices = fail
    with served("memory://", broken) as service:
        fleet = service.new_fleet()
        fleet.report("d1", 1)
        schedule = fleet.step()
    assert (schedule["scheduler"], schedule["fallback"], schedule["policy"]) == (
        "myopic",
        "cgr-dqn failed",
        None,
    )
    assert schedule["commands"][0]["active"]


def test_myopic_stands_in_for_a_policy_that_is_late(policy):
    stuck, released = copy(policy), threading.Event()
    stuck.prices = lambda _: released.wait()
    try:
        with served("memory://", stuck) as service:
            fleet = service.new_fleet(stepped=False, slot_s=0.4, limits={"silent_after_slots": 100})
            fleet.report("d1", 1)
            schedule = until(lambda: next((s for s in committed(fleet).values() if s["commands"]), None))
    finally:
        released.set()
    assert (schedule["scheduler"], schedule["fallback"]) == ("myopic", "cgr-dqn was late")


def test_two_replicas_that_disagree_never_give_two_leases_for_one_slot(own_redis, policy):
    eager = copy(policy)
    eager.prices = lambda features: policy.prices(features) + 100
    with served(own_redis.url, policy) as first, served(own_redis.url, eager) as second:
        fleet = first.new_fleet(stepped=False, slot_s=0.3)
        clients, heard, seq = [fleet, type(fleet)(second.http, fleet.id)], {}, 0
        while len(heard) < 8 * 4:
            seq += 1
            drone = f"d{seq % 4}"
            for lease in clients[seq % 3 % 2].report(drone, seq)["leases"]:
                assert heard.setdefault((lease["slot"], drone), lease["level"]) == lease["level"]
        stored = {
            (s, c["drone"]): c["level"] for s, found in committed(fleet).items() for c in found["commands"]
        }
    assert heard.items() <= stored.items()


@pytest.mark.parametrize("keeps_data", [True, False])
def test_after_a_restart_nothing_is_committed_while_lost_leases_may_run(own_redis, policy, keeps_data):
    with served(own_redis.url, policy) as service:
        fleet = service.new_fleet(stepped=False, slot_s=1)
        if keeps_data:
            with own_redis.client() as client:
                client.save()  # What is committed from here on is lost.
        lost = max(until(lambda: committed(fleet)))
        own_redis.kill()
        own_redis.start()
        until(lambda: service.http.get("/readyz").is_success)
        if not keeps_data:
            fleet.ok("PUT", "", {"sites": [SITE], "slot_s": 1})
        assert min(until(lambda: committed(fleet))) > lost


def test_a_fleet_made_again_with_shorter_slots_waits_out_the_old_leases(service):
    fleet = service.new_fleet(stepped=False, slot_s=1)
    last = max(until(lambda: committed(fleet)))
    fleet.ok("DELETE", "")
    fleet.ok("PUT", "", {"sites": [SITE], "slot_s": 0.2})
    assert min(until(lambda: committed(fleet))) * 200 >= (last + 1) * 1000
    fleet.ok("DELETE", "")


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_while_the_store_is_away_the_service_is_alive_but_not_ready(own_redis, policy, fault):
    with served(own_redis.url, policy) as service:
        fleet = service.new_fleet()
        own_redis.kill() if fault == "killed" else own_redis.process.send_signal(signal.SIGSTOP)
        refused = fleet.call("POST", "/drones/d1/reports", {"boot": 1, "seq": 1})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert [service.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        own_redis.start() if fault == "killed" else own_redis.process.send_signal(signal.SIGCONT)
        until(lambda: service.http.get("/readyz").is_success)


def test_a_store_of_another_layout_is_left_alone(own_redis, policy):
    with own_redis.client() as client:
        client.set("cgrdqn:layout", 2)
        with served(own_redis.url, policy) as service:
            refused = service.http.put("/v1/fleets/f", json={"sites": [SITE]})
        assert (refused.status_code, client.keys()) == (503, [b"cgrdqn:layout"])
        assert "layout 2" in refused.text
