"""Redis's clock is really stepped, with libfaketime."""

import itertools
import time

import pytest

from support.needs import library
from support.running import FleetClient, bearer, environment, private_redis, served, until

DAY_S, SLOT_S = 86_400, 0.5


@pytest.fixture
def stepping(redis_server, tmp_path):
    """A Redis whose `set_clock` puts its clock that many seconds ahead of the host's."""
    offset, draft = tmp_path / "offset", tmp_path / "draft"

    def set_clock(ahead_s):
        draft.write_text(f"{ahead_s:+}")
        draft.replace(offset)

    set_clock(0)
    env = environment(
        LD_PRELOAD=f"{library('faketime/libfaketimeMT.so.1')} libc.so.6",  # It hangs with jemalloc's malloc.
        FAKETIME_TIMESTAMP_FILE=str(offset),
        FAKETIME_NO_CACHE="1",
        DONT_FAKE_MONOTONIC="1",
    )
    with private_redis(redis_server, tmp_path, env=env) as server:
        server.set_clock = set_clock
        yield server


class Drone:
    """Reports through each replica in turn, and keeps the span of every lease on its own clock."""

    def __init__(self, *fleets):
        self.fleets, self.spans, self._seq = fleets, [], itertools.count(1)

    def report(self):
        seq, sent_s = next(self._seq), time.monotonic()
        route, body = "/drones/d1/reports", {"boot": 1, "seq": seq, "lat": 52.4356, "lon": 13.5434}
        reply = self.fleets[seq % len(self.fleets)].call("POST", route, body).json()
        received_s = time.monotonic()
        for lease in reply.get("leases", []):
            start_s, end_s = received_s + lease["starts_in_ms"] / 1000, sent_s + lease["ends_in_ms"] / 1000
            self.spans.append((lease["slot"], start_s, end_s))
        return reply.get("leases")

    def await_slots(self, count):
        last = until(self.report)[-1]["slot"] + count
        until(lambda: self.report() and self.spans[-1][0] >= last)


def kept(fleet):
    """What a fleet has stored, as a set that may only grow."""
    return {
        *(("schedule", each["slot"]) for each in fleet.pages("/schedules", "schedules")),
        *(("audit", each["id"]) for each in fleet.get("/audit")["entries"]),
        *(("override", each["id"]) for each in fleet.get("/overrides")["overrides"]),
    }


def is_on_time(fleet):
    before_ms, time_ms, after_ms = time.time() * 1000, fleet.get()["clock"]["time_ms"], time.time() * 1000
    return before_ms - 1_000 < time_ms < after_ms + 1_000


@pytest.mark.patient
def test_no_step_loses_anything_overlaps_two_slots_or_stops_the_fleet(stepping, policy):
    with served(stepping.url, policy) as first, served(stepping.url, policy) as second:
        fleet = first.new_fleet(stepped=False, slot_s=SLOT_S)
        drone = Drone(fleet, FleetClient(second.http, fleet.id))
        drone.await_slots(1)
        assert fleet.override("drone", drone="d1", level=2).is_success
        for ahead_s in (DAY_S, 0, -DAY_S, 0, 0.3, -3, 500 * DAY_S):
            before = kept(fleet)
            stepping.set_clock(ahead_s)
            token = bearer(first.issue("viewer", expires_in_s=600)["token"])
            drone.await_slots(2)
            assert kept(fleet) > before
            assert is_on_time(fleet)
            metrics = second.http.get("/metrics", headers=token).text
            offset_s = float(metrics.split("\ncgrdqn_store_clock_offset_seconds ")[1].split()[0])
            assert offset_s == pytest.approx(ahead_s, abs=0.1)
        assert fleet.get("/drones/d1/load")
        ids = [entry["id"] for entry in first.http.get("/v1/audit").json()["entries"]]
        assert len(ids) == 7
        assert int(ids[0][:10]) <= time.time() + 1
    for (slot, _, end_s), (later, start_s, _) in itertools.combinations(sorted(drone.spans), 2):
        assert later == slot or end_s < start_s + 0.05


@pytest.mark.patient
@pytest.mark.trial
def test_a_step_while_no_replica_runs_changes_nothing(stepping, policy):
    with served(stepping.url, policy) as service:
        fleet = service.new_fleet(stepped=False, slot_s=SLOT_S)
        drone = Drone(fleet)
        drone.await_slots(1)
        before = kept(fleet)
    for ahead_s in (DAY_S, -DAY_S, 0):
        stepping.set_clock(ahead_s)
        with served(stepping.url, policy) as service:
            drone.fleets = (fleet := FleetClient(service.http, fleet.id),)
            drone.await_slots(1)
            assert kept(fleet) > before
            assert is_on_time(fleet)


def test_metrics_show_no_drone_on_while_the_running_slot_has_no_schedule(own_redis, policy):
    with served(own_redis.url, policy) as service, own_redis.client() as store:
        fleet = service.new_fleet(stepped=False, slot_s=SLOT_S, limits={"silent_after_slots": 100})
        fleet.report("d1", 1)
        active = f'cgrdqn_fleet_active_drones{{fleet="{fleet.id}"}} '
        until(lambda: active + "1" in service.http.get("/metrics").text)
        store.set(f"cgrdqn:{{{fleet.id}}}:hold", 10**15)
        until(lambda: active + "0" in service.http.get("/metrics").text)
