"""No drone's claim takes more than its own place."""

import json

import pytest

from support.crew import Crew
from support.flags import flags_of
from support.running import SITE, bearer, levels, served

LOST_AND_ON = {"switched": True, "lost": True, "level": 3}


def as_drone(service, fleet, drone, **body):
    token = service.issue("drone", fleet=fleet.id, drone=drone)["token"]
    route = f"/v1/fleets/{fleet.id}/drones/{drone}/reports"
    return service.http.post(route, json={"boot": 1, "seq": 1} | body, headers=bearer(token))


@pytest.mark.parametrize(
    "field",
    [
        {"switched": True},
        {"switched": False},
        {"lost": True},
        {"acknowledged_level": 0},
        {"observed_level": 3},
        {"confirmed_level": 0},
        {"power_levels": [1, 1, 1]},
    ],
)
def test_a_drones_own_token_may_not_send_a_bridges_fields(service, field):
    fleet = service.new_fleet()
    assert as_drone(service, fleet, "d1", **dict.fromkeys(field)).is_success
    refusal = as_drone(service, fleet, "d1", seq=2, level=3, **field)
    assert (refusal.status_code, "gateway" in refusal.text) == (403, True)
    assert fleet.get("/drones")["drones"][0]["report"]["level"] == 0
    assert flags_of(fleet) == {"d1": ["bridge_fields"]}


def test_a_drones_own_token_cannot_displace_its_live_bridge(service):
    fleet = service.new_fleet()
    fleet.report("mav1", 1, switched=True, level=3)
    assert not as_drone(service, fleet, "mav1", boot=9).json()["accepted"]
    assert fleet.report("mav1", 2, switched=True, level=3)["accepted"]
    assert flags_of(fleet) == {"mav1": ["shared_id"]}


@pytest.mark.parametrize(
    ("limits", "unit_power_w", "left", "flags"),
    [
        ({"max_active": 3}, 10_000, (2, 60), {"held": ["excess_power"]}),
        ({"max_active": 3}, 30, (2, 60), {"held": ["excess_power"]}),
        ({"max_active": 3, "max_power_w": 150}, 15, (2, 105), {}),
        # An ordinary payload that was found on counts in full, although it is over an equal share.
        ({"max_active": 3, "max_power_w": 45}, 10, (2, 15), {}),
    ],
)
def test_a_lost_drone_holds_one_place_and_one_drones_power(service, limits, unit_power_w, left, flags):
    fleet = service.new_fleet(limits=limits)
    fleet.report("held", 1, unit_power_w=unit_power_w, **LOST_AND_ON)
    fleet.report("sound", 1)
    schedule = fleet.step()
    assert (schedule["max_active"], schedule["max_power_w"]) == left
    assert levels(schedule)["sound"] > 0
    assert flags_of(fleet) == flags


@pytest.mark.parametrize(("claimed_w", "flags"), [(25, {}), (10_000, {"heavy": ["excess_power"]})])
def test_a_lost_drone_holds_all_that_it_was_granted_and_no_more(service, claimed_w, flags):
    fleet = service.new_fleet(limits={"max_active": 4, "max_power_w": 100})
    fleet.report("heavy", 1, unit_power_w=25, switched=True)
    assert fleet.override("drone", drone="heavy", level=3).is_success
    assert levels(fleet.step())["heavy"] == 3
    fleet.report("heavy", 2, unit_power_w=claimed_w, **LOST_AND_ON)
    for seq in range(5):
        fleet.report("sound", seq)
        assert fleet.step()["max_power_w"] == 25
    assert flags_of(fleet) == flags


def test_a_claim_that_release_0_2_stored_no_longer_stops_the_fleet(own_redis, policy):
    claim = json.dumps({"boot": 1, "seq": 1, "switched": True, "level": 3, "unit_power_w": 10_000})
    with served(own_redis.url, policy) as service, own_redis.client() as store:
        fleet = service.new_fleet()
        store.hset(f"cgrdqn:{{{fleet.id}}}:reports", "old", f"1 1 0 {claim}")
        store.hset(f"cgrdqn:{{{fleet.id}}}:uplinks", "old", "1 0 0 0")
        fleet.report("sound", 1)
        schedule = fleet.step()
        assert (schedule["max_power_w"], levels(schedule)["sound"] > 0) == (30, True)
        assert fleet.report("old", 2)["accepted"]


@pytest.mark.parametrize(
    "claim",
    [
        {"unit_power_w": 10_000, "level": 3},
        {"unit_power_w": 0.001},
        {"lat": 90, "lon": 180, "north_m_s": 200, "east_m_s": -200},
        {"load": 1, "battery_pct": 0},
        {"uploads_sent": 10**13 - 1},
    ],
)
def test_an_extreme_report_leaves_the_other_drones_sites_met(service, claim):
    north = SITE | {"id": "north", "lat": SITE["lat"] + 0.1}
    fleet = service.new_fleet(sites=[SITE, north])
    fleet.ok("PUT", "/weather", {"sun_elevation_deg": 45})
    level = 0
    for seq in range(4):
        fleet.report("odd", seq, **{"lat": north["lat"]} | (claim if seq else {}))
        fleet.report("sound", seq, level=level)
        schedule = fleet.step()
        level = 3
    assert (schedule["sites"][0]["met"], schedule["fallback"]) == (True, None)
    assert ("excess_power" in flags_of(fleet).get("odd", [])) == (claim.get("unit_power_w") == 10_000)


@pytest.mark.parametrize("others", [1, 3])
@pytest.mark.parametrize(
    ("claimed_w", "limits", "counted_w"),
    [(10_000, {}, 10), (10_000, {"max_active": 1_000}, 10), (45, {}, 45), (80, {"max_power_w": 400}, 80)],
)
def test_a_wild_claim_counts_in_the_totals_as_an_ordinary_drone(
    service, others, claimed_w, limits, counted_w
):
    odd = {"lat": 50, "runs": 2, "unit_power_w": claimed_w}
    crew = Crew(service, {f"d{n}": {} for n in range(others)} | {"odd": odd}, limits=limits)
    crew.fly(5)
    total = crew.fleet.get("/totals")["total"]
    hours = total["slots"] * 2 / 3600
    assert total["always_on_wh"] == pytest.approx(3 * (10 * others + counted_w) * hours)
    assert total["sensing_wh"] - total["commanded_wh"] == pytest.approx(2 * counted_w * hours)


def test_a_heavy_payload_that_is_leased_counts_in_full(service):
    conduct = {"a": {"lat": 50}, "b": {"lat": 50}, "heavy": {"unit_power_w": 100}}
    crew = Crew(service, conduct, limits={"max_active": 10, "max_power_w": 300}, scheduler="greedy")
    crew.fly(5)
    total = crew.fleet.get("/totals")["total"]
    assert total["always_on_wh"] == pytest.approx(3 * 120 * total["slots"] * 2 / 3600)


def test_a_report_with_countless_faults_costs_its_batch_nothing(service):
    good = {"drone": "good", "boot": 1, "seq": 1}
    bad = good | {f"k{number}": 0 for number in range(20_001)}
    found = service.new_fleet().ok("POST", "/reports", {"reports": [bad, good]})
    assert ([r["drone"] for r in found["replies"]], [r["index"] for r in found["refused"]]) == (["good"], [0])
