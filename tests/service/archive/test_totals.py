"""Hourly totals, and what earlier releases left in Redis."""

import base64
import json
import math
import struct

import pytest

from cgrdqn_service.store.archiving.handover import KEPT_HOURS
from cgrdqn_service.store.keys import Keys
from cgrdqn_service.tally import Tally
from support.archiving import MONDAY, query
from support.released import RELEASED
from support.running import SITE, FleetClient, served, until

HOURS = 250


def give_summaries(redis_server):
    """Ten days of a fleet that began on `MONDAY`, with 12 slots an hour. It missed the fourth hour."""
    energy = {"commanded_wh": 1, "sensing_wh": 1.5, "always_on_wh": 3, "flight_wh": 9}
    with redis_server.client() as store:
        for hour in set(range(HOURS)) - {3}:
            slots = {"first_slot": 12 * hour, "last_slot": 12 * hour + 11, "slots": 12, "fallbacks": hour % 2}
            planned = {"met_share": 9, "accuracy": 10.5, "unmet_s": {"market": 900}}
            achieved = {"achieved_slots": 12, "achieved_met_share": 6, "achieved_unmet_s": {"bridge": 300}}
            summary = Tally(**slots, **planned, **achieved, **energy).model_dump_json()
            store.zadd(Keys("town").summaries, {summary: MONDAY.timestamp() // 3600 + hour})
        store.hset(Keys("town").fleet, mapping={"stepped_slot": 12 * HOURS + 1, "committed": 12 * HOURS + 2})


@pytest.fixture
def in_redis(own_redis, policy):
    """The totals of those ten days, before there is any archive."""
    with served(own_redis.url, policy, archive_url="") as service:
        fleet = FleetClient(service.http, "town")
        fleet.ok(
            "PUT", "", {"sites": [SITE], "stepped": True, "slot_s": 300, "starts_at": MONDAY.isoformat()}
        )
        give_summaries(own_redis)
        return fleet.get("/totals")


def await_archived(service):
    until(lambda: (found := service.http.get("/v1/archive").json())["fleets"] and not found["waiting_rows"])


def test_totals_are_the_same_from_the_archive_and_deleted_hours_are_not_missed_ones(
    in_redis, own_redis, policy, archive_url
):
    assert (len(in_redis["hours"]), in_redis["total"]["missed_slots"]) == (HOURS, 12)
    with served(own_redis.url, policy, archive_url=archive_url) as service, own_redis.client() as store:
        await_archived(service)
        fleet = FleetClient(service.http, "town")
        assert store.zcard(Keys("town").summaries) == KEPT_HOURS
        assert fleet.get("/totals") == in_redis
        assert fleet.get("/totals", since="2026-03-02T03:00Z")["hours"] == in_redis["hours"][3:]

        assert fleet.call("DELETE", "/archive", reason="no period").status_code == 422
        fleet.ok("DELETE", "/archive", since="2026-03-02T09:30Z", until="2026-03-12T00:00Z", reason="a trial")
        left = fleet.get("/totals")
        assert left["hours"] == in_redis["hours"][:10] + in_redis["hours"][240:]
        assert (left["total"]["slots"], left["total"]["missed_slots"]) == (19 * 12, 12)

        fleet.ok("DELETE", "")
        fleet.ok(
            "PUT", "", {"sites": [SITE], "stepped": True, "slot_s": 300, "starts_at": MONDAY.isoformat()}
        )
        fleet.step(), fleet.step(), fleet.step()
        assert fleet.get("/totals")["total"]["slots"] == 1
    assert query(archive_url, "SELECT sum(slots) FROM hourly_totals WHERE fleet_key = 1") == [(19 * 12,)]


def test_without_the_archive_recent_totals_are_given_and_older_ones_refused(
    in_redis, replica, own_redis, policy
):
    once = replica(own_redis.archive_url)
    until(lambda: not once.drain() and not once.waiting)
    with served(own_redis.url, policy, archive_url="") as service:
        fleet = FleetClient(service.http, "town")
        assert fleet.get("/totals", since="2026-03-11T00:00Z")["hours"] == in_redis["hours"][216:]
        refused = fleet.call("GET", "/totals")
    assert refused.status_code == 503
    assert "only totals since 2026-03-10T10:00:00+00:00 can be given" in refused.text


@pytest.mark.parametrize("calls_before_death", [1, 3, 5, 7])
def test_layout_2_is_taken_over_whole_wherever_that_is_cut_short(replica, own_redis, calls_before_death):
    with own_redis.client() as store:
        for key, dumped in json.loads((RELEASED / "layout-2.json").read_text())["keys"].items():
            store.restore(key, 0, base64.b64decode(dumped))
        summaries = list(map(json.loads, store.zrange(Keys("town").summaries, 0, -1)))
        store.set(Keys("town").quarters("far"), bytes(4) + struct.pack("<301f", math.nan, *range(300)))
        packed = [store.get(key)[4:] for key in store.keys(Keys("town").quarters("*"))]
    flows = sorted(
        flow for each in packed for (flow,) in struct.iter_unpack("<f", each) if not math.isnan(flow)
    )

    killed, calls = replica(own_redis.archive_url), iter(range(calls_before_death))
    run = killed.store.connection.run

    async def run_then_die(*arguments):
        result = await run(*arguments)
        if next(calls, None) is None:
            raise InterruptedError
        return result

    killed.store.connection.run = run_then_die
    with pytest.raises(InterruptedError):
        killed.drain()

    town, url = replica(own_redis.archive_url), own_redis.archive_url
    until(lambda: not town.drain() and not town.waiting)
    assert query(url, "SELECT flow_vph FROM uncounted_flows ORDER BY 1") == [(flow,) for flow in flows]
    assert len(flows) > 300
    assert query(url, "SELECT slots, planned_accuracy_sum, achieved_slots FROM hourly_totals") == [
        (each["slots"], each["accuracy"], 0) for each in summaries
    ]
    assert town.bins(sites=["market", "far"], first=-(10**7), end=10**7) == []
    with own_redis.client() as store:
        assert not store.keys("*quarters*")
