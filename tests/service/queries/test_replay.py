import asyncio
import csv
import io
from datetime import datetime, timedelta

import pytest

from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import World
from cgrdqn_drones.centre import Service
from cgrdqn_drones.fleet import SimulatedFleet
from support.running import TOKEN, FleetClient, levels


def test_why_a_drone_was_off(service):
    fleet = service.new_fleet()
    fleet.report("d1", 1)
    fleet.report("flat", 1, battery_pct=5)
    fleet.step(), fleet.step()
    fleet.report("d1", 2, level=0)
    fleet.report("late", 1)
    schedule = fleet.get("/schedule")
    fleet.step(), fleet.step()

    def why(drone, **moment):
        found = fleet.get(f"/drones/{drone}/why", **moment)
        return found["reason"], found["answer"]

    assert why("flat", slot=2) == ("low_battery", "Off: its battery, at 5.0 %, is under the reserve.")
    assert why("flat", at=schedule["starts_at"]) == why("flat", slot=2)
    assert why("late", slot=2)[0] == "not_in_fleet"
    assert why("d1", slot=1)[0] == "no_schedule"
    assert "On at level 3" in why("d1", slot=2)[1]
    assert "reported being off" in why("d1", slot=2)[1]
    assert "what it really did is unknown" in why("d1", slot=3)[1]
    assert "not decided yet" in fleet.call("GET", "/drones/d1/why", slot=99).text
    assert "past the retention" in fleet.call("GET", "/drones/d1/why", at="2001-01-01T00:00Z").text
    assert fleet.call("GET", "/drones/nobody/why").status_code == 404


def test_slots_decided_from_the_same_state_can_each_be_replayed(service):
    fleet = service.new_fleet(limits={"silent_after_slots": 100, "min_accuracy": 0.1})
    fleet.report("d1", 1)
    for _ in range(8):
        fleet.step()
    slots = [schedule["slot"] for schedule in fleet.get("/schedules")["schedules"]]
    assert len(slots) >= 7
    assert [fleet.get("/replay", slot=slot)["replayed"]["slot"] for slot in slots] == slots


def test_a_replay_repeats_the_decision_exactly_and_another_scheduler_sees_the_same_state(service):
    world, fleet = (
        World(load_scenario("district").under("rain", 0.3), 3),
        FleetClient(service.http, "replayed"),
    )

    def steer(_):
        if world.slot == 5:
            fleet.override("drone", drone="d01", level=2), fleet.override("drone", drone="d02", level=0)

    asyncio.run(
        SimulatedFleet(world, Service(service.url, TOKEN, fleet.id), "cgr-dqn", steer).run(8, stepped=True)
    )
    fleet.ok("PUT", "", fleet.get()["spec"] | {"limits": {"max_active": 0}})  # The past keeps its own limits.
    for schedule in fleet.get("/schedules")["schedules"]:
        found = fleet.get("/replay", slot=schedule["slot"])
        assert (found["original"], found["replayed"], found["changes"]) == (
            schedule,
            schedule | {"replica": None, "achieved": None},
            [],
        )
    greedy = fleet.get("/replay", scheduler="greedy")
    was, now = levels(greedy["original"]), levels(greedy["replayed"])
    assert (now["d01"], now["d02"], greedy["replayed"]["policy"]) == (2, 0, None)
    assert greedy["replayed"]["power_w"] > greedy["original"]["power_w"]
    assert greedy["changes"] == [{"drone": d, "was": was[d], "now": now[d]} for d in was if was[d] != now[d]]
    assert fleet.call("GET", "/replay", policy="0" * 12).status_code == 404


@pytest.fixture(scope="module")
def afternoon(service):
    """Forty slots of five minutes, of which an hour's are kept, and what each one's figures should be."""
    far = {"id": "far", "lat": 50, "lon": 10}
    fleet, slots = service.new_fleet(slot_s=300, retention_s=3_600), {}
    fleet.ok(
        "PUT", "", fleet.get()["spec"] | {"sites": [*fleet.get()["spec"]["sites"], far], "hover_power_w": 120}
    )
    fleet.ok("PUT", "/weather", {"sun_elevation_deg": 45})
    for slot in range(40):
        fleet.report("d1", slot, level=slot % 4, load=0.9 * (slot % 3 == 0))
        schedule = fleet.step()
        if slot in slots:
            achieved = fleet.get("/schedule", slot=slot)["achieved"]
            slots[slot]["met_share"] = sum(site["met"] for site in achieved["sites"]) / 2
        slots[schedule["slot"]] = {
            "since": datetime.fromisoformat(schedule["starts_at"]),
            "planned_met_share": sum(site["met"] for site in schedule["sites"]) / 2,
            "commanded_wh": schedule["power_w"] / 12,
            "sensing_wh": schedule["slot"] % 4 * 10 / 12,
        }
    return fleet, slots


def assert_adds_up(total, slots):
    since, until = (datetime.fromisoformat(total[end]) for end in ("since", "until"))
    inside = [slot for slot in slots.values() if since <= slot["since"] < until]
    assert (total["slots"], total["missed_slots"]) == (len(inside), 0)
    for field in ("met_share", "planned_met_share"):
        assert total[field] == pytest.approx(sum(slot[field] for slot in inside) / len(inside))
    for field in ("commanded_wh", "sensing_wh"):
        assert total[field] == pytest.approx(sum(slot[field] for slot in inside))
    assert (total["always_on_wh"], total["flight_wh"]) == pytest.approx((len(inside) * 2.5, len(inside) * 10))


def test_totals_outlive_the_detail(afternoon):
    fleet, slots = afternoon
    assert fleet.call("GET", "/schedule", slot=5).status_code == 404
    found = fleet.get("/totals")
    assert found["total"]["slots"] == 38  # Slots 2 to 39 have ended.
    assert found["unmet_s"]["far"] == found["planned_unmet_s"]["far"] == 38 * 300
    for total in (found["total"], *found["hours"]):
        assert_adds_up(total, slots)
    rows = list(csv.DictReader(io.StringIO(fleet.call("GET", "/totals", format="csv").text)))
    assert [float(row["sensing_wh"]) for row in rows] == [hour["sensing_wh"] for hour in found["hours"]]


def test_a_period_is_exact_where_detail_is_kept_and_else_states_the_hours_that_it_covers(afternoon):
    fleet, slots = afternoon
    for first in range(2, 40, 3):
        for last in range(first, 40, 2):
            since, until = slots[first]["since"], slots[last]["since"]
            total = fleet.get("/totals", since=since.isoformat(), until=until.isoformat())["total"]
            assert_adds_up(total, slots)
            before = since - datetime.fromisoformat(total["since"])
            after = datetime.fromisoformat(total["until"]) - until - timedelta(minutes=5)
            assert timedelta(0) <= min(before, after) <= max(before, after) < timedelta(hours=1)
            assert first < 30 or before == after == timedelta(0)
    assert fleet.get("/totals", until="2001-01-01T00:00Z") == {
        "total": None,
        "hours": [],
        "unmet_s": {},
        "planned_unmet_s": {},
    }


def test_raising_the_retention_does_not_turn_detail_that_has_gone_into_an_outage(afternoon):
    fleet, slots = afternoon
    period = {"since": slots[14]["since"].isoformat(), "until": slots[15]["since"].isoformat()}
    before = fleet.get("/totals", **period)
    fleet.ok("PUT", "", fleet.get()["spec"] | {"retention_s": 86_400})
    assert fleet.get("/totals", **period) == before
    assert "past the retention" in fleet.call("GET", "/drones/d1/why", slot=14).text


def test_csv_pages_by_its_link_header(afternoon):
    fleet, _ = afternoon
    response, slots = fleet.call("GET", "/drones/d1/load", format="csv", limit=5), []
    while True:
        slots += [int(row["slot"]) for row in csv.DictReader(io.StringIO(response.text))]
        if "next" not in response.links:
            break
        response = fleet.http.get(response.url.join(response.links["next"]["url"]))
    assert slots == list(range(39, 27, -1))
