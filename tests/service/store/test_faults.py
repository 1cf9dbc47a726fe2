import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial

import pytest

from cgrdqn.errors import InputError
from cgrdqn_service.decision import decider
from cgrdqn_service.ingest.exchange import Exchange
from support.running import SITE, bearer, served, until


def committed(fleet):
    return {schedule["slot"]: schedule for schedule in fleet.get("/schedules")["schedules"]}


def test_margin_stands_in_for_a_policy_that_fails(policy):
    def fail(_):
        raise InputError("broken")

    broken = copy(policy)
    broken.prices = fail
    with served("memory://", broken) as service:
        fleet = service.new_fleet()
        fleet.report("d1", 1)
        schedule = fleet.step()
    assert (schedule["scheduler"], schedule["fallback"], schedule["policy"]) == (
        "margin",
        "cgr-dqn failed",
        None,
    )
    assert schedule["commands"][0]["active"]


def test_margin_stands_in_for_a_policy_that_is_late(policy):
    stuck, released = copy(policy), threading.Event()
    stuck.prices = lambda _: released.wait()
    try:
        with served("memory://", stuck) as service:
            fleet = service.new_fleet(stepped=False, slot_s=0.4, limits={"silent_after_slots": 100})
            fleet.report("d1", 1)
            schedule = until(lambda: next((s for s in committed(fleet).values() if s["commands"]), None))
    finally:
        released.set()
    assert (schedule["scheduler"], schedule["fallback"]) == ("margin", "cgr-dqn was late")


def test_every_fleet_is_scheduled_while_stuck_schedulers_hold_all_the_threads(own_redis, policy, monkeypatch):
    monkeypatch.setattr(decider, "_THREADS", 2)
    stuck, released = copy(policy), threading.Event()
    stuck.prices = lambda _: released.wait()
    try:
        with served(own_redis.url, stuck) as service:
            limits = {"silent_after_slots": 100}
            fleets = [service.new_fleet(stepped=False, slot_s=0.4, limits=limits) for _ in range(5)]
            for fleet in fleets:
                fleet.report("d1", 1)
            for fleet in fleets:
                schedules = until(lambda f=fleet: [s for s in committed(f).values() if s["commands"]])
                assert {s["fallback"] for s in schedules} == {"cgr-dqn was late"}
                assert all(s["commands"][0]["active"] for s in schedules)
    finally:
        released.set()


def test_two_replicas_that_disagree_never_give_two_leases_for_one_slot(own_redis, policy):
    eager = copy(policy)
    eager.prices = lambda features: policy.prices(features) + 100
    with served(own_redis.url, policy) as first, served(own_redis.url, eager) as second:
        fleet = first.new_fleet(stepped=False, slot_s=0.3)
        clients, heard, seq = [fleet, type(fleet)(second.http, fleet.id)], {}, 0
        while len(heard) < 8 * 4:
            seq += 1
            time.sleep(0.005)  # Keeps each drone under its rate limit.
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


@pytest.mark.parametrize("fault", ["killed", "frozen", "full"])
def test_while_the_store_is_away_every_request_gets_503_and_none_waits_behind_another(
    own_redis, policy, fault
):
    with served(own_redis.url, policy) as service, own_redis.client() as store:
        fleet = service.new_fleet()
        fleet.report("d1", 1)
        token = service.issue("gateway", fleet=fleet.id)["token"]
        scrape = partial(service.http.get, "/metrics", headers=bearer(service.issue("viewer")["token"]))
        assert "cgrdqn_store_up 1" in scrape().text
        begin, end = {
            "killed": (own_redis.kill, own_redis.start),
            "frozen": (partial(own_redis.process.send_signal, s) for s in (signal.SIGSTOP, signal.SIGCONT)),
            "full": (partial(store.config_set, "maxmemory", limit) for limit in (1, 0)),
        }[fault]
        report = {"boot": 1, "seq": 2}
        writes = [
            partial(fleet.call, "POST", "/drones/d1/reports", report),
            partial(fleet.call, "POST", "/drones/d2/reports", report),
            partial(fleet.call, "POST", "/drones/d1/uploads", report),
            partial(fleet.call, "POST", "/step"),
            partial(fleet.call, "PUT", "/weather", {}),
            partial(fleet.override, "pause"),
            partial(service.http.post, "/v1/tokens", json={"name": "ana", "role": "viewer"}),
            partial(service.http.post, f"/v1/fleets/{fleet.id}/step", headers=bearer(token)),
            partial(service.http.get, "/readyz"),
        ]
        begin()
        with ThreadPoolExecutor(90) as threads:  # More than the service has connections.
            refusals = list(threads.map(lambda write: write(), writes * 10))
        assert {(r.status_code, r.headers["Retry-After"]) for r in refusals} == {(503, "1")}
        assert ("out of memory" in refusals[0].text) == (fault == "full")
        time.sleep(0.5)  # Until the viewer's token is due to be looked up again.
        assert "cgrdqn_store_up 0" in scrape().text
        assert service.http.get("/healthz").status_code == 200
        end()
        until(lambda: service.http.get("/readyz").is_success)


def test_a_full_store_can_still_be_read_and_cleared(own_redis, policy):
    with served(own_redis.url, policy) as service, own_redis.client() as store:
        fleet = service.new_fleet(stepped=False)
        fleet.report("d1", 1)
        token = service.issue("viewer")
        store.config_set("maxmemory", 1)
        assert service.http.get(f"/v1/fleets/{fleet.id}/drones", headers=bearer(token["token"])).is_success
        assert service.http.delete(f"/v1/tokens/{token['id']}").is_success
        fleet.ok("DELETE", "")
        assert service.http.get("/v1/fleets").json() == {"fleets": []}


def test_a_store_of_another_layout_is_left_alone(own_redis, policy):
    with own_redis.client() as client:
        client.set("cgrdqn:layout", 99)
        with served(own_redis.url, policy) as service:
            refused = service.http.put("/v1/fleets/f", json={"sites": [SITE]})
        assert (refused.status_code, client.keys()) == (503, [b"cgrdqn:layout"])
        assert "layout 99" in refused.text


def test_slots_are_decided_while_requests_hold_up_their_event_loop(own_redis, policy, monkeypatch):
    with served(own_redis.url, policy) as service, own_redis.client() as store:
        fleet = service.new_fleet(stepped=False, slot_s=0.5)

        def committed():
            return int(store.hget(f"cgrdqn:{{{fleet.id}}}:fleet", "committed") or 0)

        async def block_for_two_decisions(*_, **__):
            first = until(committed)
            return until(lambda: committed() >= first + 2)

        monkeypatch.setattr(Exchange, "report", block_for_two_decisions)
        assert fleet.report("d1", 1) is True
