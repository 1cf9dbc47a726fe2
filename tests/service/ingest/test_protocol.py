import pytest

from support.running import SITE, levels
from support.uploads import cars


def detections(count, modality="rgb", confidence=0.9, place=SITE):
    return [
        {"lat": place["lat"], "lon": place["lon"], "modality": modality, "confidence": confidence}
    ] * count


@pytest.fixture
def fleet(service):
    fleet = service.new_fleet(scheduler="myopic")
    fleet.ok("PUT", "/weather", {"sun_elevation_deg": 45})
    return fleet


def test_a_reply_carries_this_slots_lease_and_the_next(fleet):
    undecided = fleet.report("d1", 1)
    assert (undecided["leases"], undecided["next_report_in_ms"]) == ([], 800)  # A last call, in this slot.
    assert fleet.step()["slot"] == 2
    fleet.step()
    reply = fleet.report("d1", 2)
    spans = [
        (lease["slot"], lease["level"], lease["starts_in_ms"], lease["ends_in_ms"])
        for lease in reply["leases"]
    ]
    assert spans == [(2, 3, -1000, 999), (3, 3, 1000, 2999)]
    assert 2000 <= reply["next_report_in_ms"] <= 2500


def test_only_a_newer_report_of_the_current_boot_changes_state(fleet):
    sent = [(5, 10, 90), (5, 10, 1), (5, 9, 2), (6, 0, 80), (5, 11, 3), (4, 99, 4), (6, 1, 70)]
    accepted = [fleet.report("d1", seq, boot, battery_pct=battery)["accepted"] for boot, seq, battery in sent]
    assert accepted == [True, False, False, True, False, False, True]
    assert not fleet.report("d1", 12, boot=5, battery_pct=5)["accepted"]
    assert fleet.get("/drones")["drones"][0]["report"]["battery_pct"] == 70


def test_a_boot_number_is_above_any_used_and_asking_changes_nothing(fleet):
    fleet.report("d1", 1, boot=9_000_000_000_000)
    assert fleet.ok("POST", "/drones/d1/boots") == {"boot": 9_000_000_000_001}
    assert fleet.report("d1", 2, boot=9_000_000_000_000)["accepted"]


def test_drones_join_fall_silent_and_leave(service):
    fleet = service.new_fleet()
    assert fleet.step()["commands"] == []
    fleet.report("d1", 1)
    assert levels(fleet.step())["d1"] > 0
    for seq in range(3):
        fleet.report("d2", seq)
        schedule = fleet.step()
    assert [(c["drone"], c["active"], c["reason"] == "silent") for c in schedule["commands"]] == [
        ("d1", False, True),
        ("d2", True, False),
    ]
    assert [drone["silent"] for drone in fleet.get("/drones")["drones"]] == [True, False]
    fleet.ok("DELETE", "/drones/d1")
    assert list(levels(fleet.step())) == ["d2"]
    assert fleet.call("DELETE", "/drones/d1").status_code == 404


def test_new_limits_apply_from_the_first_uncommitted_slot(fleet):
    fleet.report("d1", 1)
    committed = fleet.step()
    fleet.ok("PUT", "", {"sites": [SITE], "stepped": True, "limits": {"max_active": 0}})
    assert levels(fleet.step()) == {"d1": 0}
    assert fleet.get("/schedules")["schedules"][1] == committed


@pytest.mark.parametrize("change", [{"slot_s": 1}, {"stepped": False}])
def test_a_fleets_clock_cannot_change(fleet, change):
    assert fleet.call("PUT", "", {"sites": [SITE], "stepped": True} | change).status_code == 409


def test_a_named_step_is_safe_to_repeat(fleet):
    assert [fleet.ok("POST", "/step", {"slot": slot})["slot"] for slot in (1, 1, 2, 1)] == [1, 1, 2, 2]
    assert fleet.call("POST", "/step", {"slot": 4}).status_code == 409


def test_weather_and_traffic_steer_the_schedule(service):
    other = {"id": "bridge", "lat": 52.5, "lon": 13.5}
    fleet = service.new_fleet(sites=[SITE, other], limits={"max_active": 1}, scheduler="myopic")
    fleet.report("d1", 1)
    fleet.report("d2", 1, lat=other["lat"], lon=other["lon"])
    fleet.ok("PUT", "/traffic", {"flow_vph": {"bridge": 5000}})
    fleet.ok("PUT", "/weather", {"visibility_m": 200, "sun_elevation_deg": 45})
    schedule = fleet.step()
    assert (levels(schedule), schedule["sites"][1]["cause"]) == ({"d1": 0, "d2": 3}, "weather")
    assert fleet.get()["confidence"] == pytest.approx({"rgb": 0.4, "lidar": 0.75})
    assert fleet.call("PUT", "/traffic", {"flow_vph": {"brdge": 1}}).status_code == 422


def test_load_history_feeds_the_decision(fleet):
    for seq, load in enumerate((0.2, 0.4)):
        fleet.report("d1", seq, load=load, sensors=["lidar"])
        schedule = fleet.step()
    assert schedule["accuracy"] == pytest.approx(
        0.92 * (1 - 0.1 * 0.8**2)
    )  # Rising by 0.2 a slot, two slots on.


def test_gaps_in_upload_numbers_give_delivery(fleet):
    fleet.report("d1", 1)
    assert [fleet.upload("d1", seq)["accepted"] for seq in (1, 5, 3, 3, 1)] == [
        True,
        True,
        True,
        False,
        False,
    ]
    fleet.report("d1", 2, uploads_sent=6)
    fleet.upload("d1", 3, boot=2)
    assert not fleet.upload("d1", 6, boot=1)["accepted"]
    fleet.step()
    assert fleet.get("/drones")["drones"][0]["delivery"] == pytest.approx(1 - 5 / (9 + 1))


def test_what_a_drone_sent_before_it_joined_is_not_lost(fleet):
    fleet.report("d1", 900, uploads_sent=5000)
    fleet.upload("d1", 5001)
    fleet.step()
    assert fleet.get("/drones")["drones"][0]["delivery"] == 1


def test_vehicles_are_counted_once_and_an_unseen_site_is_unknown(service):
    beside, unseen = {"id": "a/b {c}", "lat": 52.4360, "lon": 13.5434}, {"id": "far", "lat": 53, "lon": 13}
    fleet = service.new_fleet(sites=[SITE, beside, unseen])
    fleet.ok("PUT", "/weather", {"sun_elevation_deg": 45})
    seen = cars(SITE, 3) + cars(SITE, 6, confidence=0.1) + cars(beside, 1)
    assert fleet.upload("d1", 1, detections=seen) == {"accepted": True, "vehicles": {}}
    fleet.upload("d2", 1, detections=cars(SITE, 3))
    fleet.step()
    fleet.upload("d1", 2, lat=SITE["lat"], lon=SITE["lon"])
    fleet.step()
    counts = fleet.get("/sites/market/vehicles")["counts"]
    assert [(count["slot"], count["vehicles"]) for count in counts] == [(1, 0), (0, 3)]
    assert [count["vehicles"] for count in fleet.get("/sites/a/b {c}/vehicles")["counts"]] == [0, 1]
    assert fleet.get("/sites")["sites"][2]["last_count"] is None


def test_uploads_follow_a_change_of_sites(fleet):
    fleet.ok("PUT", "/weather", {"sun_elevation_deg": 45})
    fleet.upload("d1", 1, detections=cars(SITE, 2))
    fleet.ok("PUT", "", {"sites": [SITE | {"id": "renamed"}], "stepped": True})
    fleet.step()
    assert [count["vehicles"] for count in fleet.get("/sites/renamed/vehicles")["counts"]] == [2]


def test_deleting_a_fleet_leaves_nothing_for_the_next_of_its_name(fleet):
    fleet.report("d1", 5)
    fleet.step()
    fleet.ok("DELETE", "")
    assert fleet.call("GET", "").status_code == 404
    assert fleet.id not in fleet.http.get("/v1/fleets").json()["fleets"]
    fleet.ok("PUT", "", {"sites": [SITE], "stepped": True})
    assert (fleet.get("/drones")["drones"], fleet.get("/schedules")["schedules"]) == ([], [])
