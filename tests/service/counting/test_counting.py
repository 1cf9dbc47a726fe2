"""From drones' tracks to counts, flows and weights."""

import asyncio
import random
import re
from contextlib import aclosing
from datetime import UTC, datetime

import pytest

from cgrdqn_service.counting.recount import Job
from cgrdqn_service.store import Store
from support.flags import flags_of
from support.running import SITE, served, until
from support.uploads import EAST, NORTH, SOUTH, WEST, cars, upload, watch, with_legs

START = datetime(2026, 7, 1, 6, tzinfo=UTC)
"""08:00 in Berlin."""
FAR = {"id": "far", "lat": 52.5, "lon": 13.5}
HERE = {"lat": SITE["lat"], "lon": SITE["lon"]}
WAYS = [(SOUTH, NORTH), (WEST, EAST), (NORTH, SOUTH), (EAST, NORTH), (SOUTH, WEST)]
TRAFFIC = [(at_s, *WAYS[n % 5]) for n, at_s in enumerate(range(9, 3_600, 12))]
"""Five cars a minute. One is at the centre 3 s before each minute ends."""


class Flight:
    def __init__(self, service, *sites, slot_s=60, **spec):
        self.spec = {"sites": sites or [with_legs()], "slot_s": slot_s, "starts_at": START.isoformat()} | spec
        self.fleet, self.slot_s, self.slot = service.new_fleet(**self.spec), slot_s, 0

    def post(self, drone, starts_s, duration_s=30, traffic=TRAFFIC, boot=1):
        watches = {at_s: watch(at_s, duration_s, traffic, 1_000 * ord(drone)) for at_s in starts_s}
        return self.fleet.call("POST", f"/drones/{drone}/tracks", upload(self.slot_s, watches, boot))

    def send(self, *words, **options):
        return self.post(*words, **options).raise_for_status().json()["accepted"]

    def step(self, slots=1):
        for _ in range(slots):
            self.slot = self.fleet.ok("POST", "/step")["slot"]

    def fly(self, slots, **options):
        for _ in range(slots):
            self.send("a", range(self.slot * self.slot_s, (self.slot + 1) * self.slot_s, 30), **options)
            self.step()

    def traffic(self):
        return self.fleet.get("/traffic")["sites"][0]

    def counted(self):
        flows = self.fleet.get("/sites/market/traffic", since=START.isoformat())["flows"]
        return [(flow["counted"], flow["watched_s"]) for flow in reversed(flows)]

    def weights(self):
        self.step(2)
        return [site["weight"] for site in self.fleet.get("/view")["sites"]]


def in_store(url, job):
    async def run():
        async with aclosing(store := Store(url)):
            return await job(store)

    return asyncio.run(run())


def test_a_car_that_two_drones_see_or_that_one_hands_over_counts_once(service):
    flight = Flight(service)
    flight.step(3)
    flight.send("a", [0, 30, 60, 90])
    flight.send("b", [60, 90, 120, 150])
    flight.step()
    assert flight.counted() == [(15, 180)]


def test_repeats_and_any_order_give_the_same_count(service):
    flight, starts_s = Flight(service), [*range(0, 300, 30)] * 2
    random.Random(0).shuffle(starts_s)
    flight.step(4)
    kept = 0
    for first in range(0, 20, 4):
        kept += flight.send("a", starts_s[first : first + 4])
        flight.step()
    assert (kept, flight.counted()) == (10, [(25, 300)])


def test_a_late_watch_is_counted_up_to_the_limit_and_tracks_are_then_deleted(own_redis, policy):
    with served(own_redis.url, policy) as service, own_redis.client() as redis:
        flight = Flight(service)

        def sweep():
            in_store(own_redis.url, lambda store: store.upkeep.sweep())
            return redis.zcard(f"cgrdqn:{{{flight.fleet.id}}}:watches:market")

        flight.step(6)
        flight.send("a", [at_s for at_s in range(0, 360, 30) if at_s not in (240, 270)])
        flight.step(13)  # It is now 900 s after 270.
        assert sweep() == 8
        assert (flight.send("a", [240]), flight.send("a", [270])) == (0, 1)
        flight.step()
        assert flight.counted() == [(28, 330)]
        flight.step(4)
        assert (sweep(), flight.counted()) == (0, [(28, 330)])


def test_a_watch_from_the_future_is_refused_and_one_over_no_site_is_not_kept(service):
    flight = Flight(service, FAR)
    refused = flight.post("a", [60])
    assert (refused.status_code, "ends in the future" in refused.text) == (422, True)
    assert flight.send("a", [0]) == 0


def test_a_drone_over_its_allowance_must_wait_and_others_need_not(service, monkeypatch):
    monkeypatch.setattr("cgrdqn_service.store.counting.tracks.BURST_S", 0)
    flight = Flight(service)
    assert [flight.post(*each).status_code for each in (("a", [0]), ("a", [30]), ("b", [30]))] == [
        200,
        429,
        200,
    ]
    flight.step()
    assert flight.send("a", [30]) == 1


def test_legs_are_proposed_earlier_cars_are_counted_and_given_legs_replace_them(service):
    flight, quiet = Flight(service, SITE, slot_s=300), [*TRAFFIC[:2], *TRAFFIC[125:]]

    def legs():
        site = flight.fleet.get("/sites")["sites"][0]
        return site["legs_are"], len(site["legs"])

    flight.fly(4, traffic=quiet)
    assert (legs(), flight.counted()) == (("unknown", 0), [])
    flight.fly(2, traffic=quiet)
    assert (legs(), flight.counted()) == (("proposed", 4), [(2, 900), (25, 900)])
    assert "legs" not in flight.fleet.get()["spec"]["sites"][0]
    road = SITE | {"legs": with_legs()["legs"][:2]}
    flight.fleet.ok("PUT", "", flight.spec | {"sites": [road], "stepped": True})
    assert legs() == ("given", 2)


def test_a_drone_that_fusion_flags_adds_no_phantoms_to_the_count(service):
    flight = Flight(service, slot_s=30)
    lanes = [(at_s / 4, *way) for at_s in range(0, 600, 3) for way in WAYS[:3]]
    for slot in range(4):
        for drone in "ab":
            flight.fleet.report(drone, slot, level=3)
            flight.send(drone, [30 * slot])
        flight.fleet.report("x", slot, level=3)
        flight.send("x", [30 * slot], traffic=lanes)
        flight.step()
    assert (flags_of(flight.fleet), flight.counted()) == ({"x": ["phantom_vehicles"]}, [(10, 120)])


def test_a_drone_that_uploads_only_tracks_delivers_and_gives_the_vehicles_present(service):
    def flown(sends):
        flight = Flight(service, slot_s=10)
        for slot in range(8):
            flight.fleet.report("a", slot, level=3, records_on_board=False)
            if sends:
                flight.send("a", [10 * slot], 10, [(10 * slot + at_s, *WAYS[0]) for at_s in (3, 5, 7)])
            flight.step()
        faults = [fault["kind"] for fault in flight.fleet.get("/drones")["drones"][0]["faults"]]
        return faults, flight.fleet.get("/totals")["total"]["met_share"], flight.traffic()["latest"]

    assert flown(sends=False) == (["no_uploads"], 0, None)
    faults, met_share, figure = flown(sends=True)
    assert (faults, met_share, figure["detected"], round(figure["vehicles"])) == ([], 1, 3, 3)
    assert figure["speed_m_s"] == pytest.approx(10, abs=0.2)


def test_a_drones_own_detections_are_fused_in_place_of_its_tracks(service):
    flight = Flight(service)
    flight.fleet.upload("a", 1, detections=cars(SITE, 6), **HERE)
    flight.fly(1)
    assert flight.traffic()["latest"]["detected"] == 6


def test_flows_are_counted_estimated_or_unknown_and_outlive_the_retention(service):
    flight = Flight(service, with_legs(), FAR, slot_s=300, retention_s=3_600)
    flight.fly(3)
    market, far = flight.fleet.get("/traffic")["sites"]
    assert [market["flow"][key] for key in ("basis", "flow_vph", "low_vph")] == ["counted", 300, None]
    assert (far["flow"]["basis"], far["forecast_vph"]) == ("unknown", [None] * 4)
    flight.fly(1)
    running = flight.traffic()["running"]
    assert (running["basis"], running["counted"], running["watched_s"]) == ("estimated", 25, 300)
    assert 100 < running["low_vph"] < 300 < running["high_vph"] < 500
    flight.step(14)
    later = flight.traffic()
    assert (later["latest"], later["flow"]["basis"], None in later["forecast_vph"]) == (
        None,
        "estimated",
        False,
    )
    words = ("traffic", "--fleet", flight.fleet.id, "--site", "market", "--since", START.isoformat())
    assert re.search(r"(?s)25 .*300 s.* estimated \(.*75 .*900 s.*300 counted", service.cli(*words).stdout)


def test_weights_follow_counted_flows_and_fade_to_the_typical_day_in_local_time(service):
    day = {"hourly_vph": [9_000] * 7 + [900] * 17}
    flight = Flight(service, with_legs() | day, FAR | {"traffic_vph": 900}, slot_s=300)
    assert flight.weights() == pytest.approx([0.5, 0.5])
    flight.fly(2)
    market, far = flight.weights()
    assert market < 0.8 * far
    flight.step(6)
    assert flight.weights() == pytest.approx([0.5, 0.5], abs=0.01)
    flight.fleet.ok("PUT", "/traffic", {"flow_vph": {"market": 9_000}})
    assert flight.weights()[0] > 0.6
    market, far = Flight(service, SITE | day, FAR | {"traffic_vph": 900}, timezone="UTC").weights()
    assert market > 1.5 * far


def test_a_paused_stepped_fleet_shows_its_last_watches_and_repeats_all_the_same(service):
    def flown(pauses):
        flight = Flight(service, SITE, FAR, slot_s=10)
        for slot in range(10):
            flight.send("a", [10 * slot], 10)
            flight.step()
            if pauses and slot == 7:
                until(lambda: flight.counted() == [(6, 80)])
        return flight.weights(), flight.fleet.get("/sites")["sites"][0]["legs"]

    assert flown(pauses=True) == flown(pauses=False)


def test_a_count_that_is_abandoned_or_overtaken_loses_and_doubles_nothing(own_redis, policy):
    with served(own_redis.url, policy) as service:
        flight = Flight(service)
        name = flight.fleet.id

        async def count(store):
            fleet, due = await store.fleets.get(name), await store.counting.claim(name)
            job = Job(fleet.counted_sites[0], True, due)
            return fleet, due, job.run(await store.tracks.believed(name, "market", job.minutes_to_read()))

        def begin():
            with own_redis.client() as redis:
                redis.zadd(f"cgrdqn:{{{name}}}:due", {"market": 0})
            return in_store(own_redis.url, count)

        flight.send("a", [0])
        slow = begin()
        flight.send("a", [30])
        in_store(own_redis.url, lambda store: store.counting.save(*slow))
        flight.step()
        assert flight.counted() == [(5, 60)]

        flight.send("a", [60])
        overtaken = begin()
        flight.send("a", [90])
        flight.step()
        in_store(own_redis.url, lambda store: store.counting.save(*overtaken))
        assert flight.counted() == [(10, 120)]


def test_a_site_that_leaves_the_fleet_is_forgotten(own_redis, policy):
    with served(own_redis.url, policy) as service, own_redis.client() as redis:
        flight = Flight(service)
        flight.fly(1)
        flight.send("a", [60])
        flight.fleet.ok("PUT", "", flight.spec | {"sites": [FAR], "stepped": True})
        flight.step()
        keys = [f"cgrdqn:{{{flight.fleet.id}}}:{name}" for name in ("due", "counters", "uncounted:market")]
        assert redis.exists(*keys) == 0


def test_a_live_fleet_is_counted_without_a_request(policy):
    with served("memory://", policy) as service:
        fleet = service.new_fleet(sites=[with_legs()], stepped=False)
        start_s = fleet.get()["clock"]["slot"] * 2 - 60
        body = upload(2, {start_s: watch(0, 60, TRAFFIC)})
        assert fleet.ok("POST", "/drones/a/tracks", body) == {"accepted": 1}

        def counted():
            flows = fleet.get("/sites/market/traffic", since=START.replace(year=2000).isoformat())["flows"]
            return sum(flow["counted"] for flow in flows)

        assert until(counted) == 5
        assert 'cgrdqn_watches_total{outcome="kept"} 1.0' in service.http.get("/metrics").text


def test_a_spec_has_only_the_keys_of_0_2_unless_it_uses_later_ones(service):
    spec = service.new_fleet(sites=[SITE | {"dwell_s": 45}]).get()["spec"]
    assert set(spec["sites"][0]) == {"id", "lat", "lon", "priority", "traffic_vph", "radius_m"}
    assert "timezone" not in spec


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../../etc/passwd", "Europe", "", "x" * 300, 5])
def test_an_unknown_time_zone_is_refused(service, zone):
    refused = service.new_fleet().call("PUT", "", {"sites": [SITE], "stepped": True, "timezone": zone})
    assert (refused.status_code, "timezone" in refused.text) == (422, True)
