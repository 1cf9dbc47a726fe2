"""A drone hands its site to its relief, and is not blamed for going."""

import pytest

from support.running import SITE, levels


def relieve(fleet, old_phases, new_phase):
    """Run a slot for each of the old drone's phases, with the new one there from the fourth."""
    schedules, told = [], {}
    for seq, phase in enumerate(old_phases, 1):
        fleet.report("old", seq, phase=phase, level=told.get("old", 0))
        fleet.report("new", seq, phase=new_phase if seq > 3 else "outbound", level=told.get("new", 0))
        told = levels(schedules[-1]) if schedules else {}
        schedules.append(fleet.step())
    return schedules[3:]


def test_a_relief_is_warm_before_the_leaving_drone_is_switched_off(service):
    schedules = relieve(service.new_fleet(), ["on_station"] * 3 + ["leaving"] * 3, "on_station")
    on = [sorted(drone for drone, level in levels(each).items() if level) for each in schedules]
    assert on == [["new", "old"], ["new"], ["new"]]
    assert all(each["sites"][0]["met"] for each in schedules)


def test_a_leaving_drone_with_no_relief_senses_to_the_end(service):
    schedules = relieve(service.new_fleet(), ["on_station"] * 3 + ["leaving"] * 3, "outbound")
    assert all(levels(each)["old"] for each in schedules)


@pytest.mark.parametrize("phase", ["arriving", "on_station", "leaving", "returning"])
def test_only_a_drone_on_station_is_blamed_for_being_off(service, phase):
    fleet, is_shown = service.new_fleet(), False
    for seq in range(1, 4):
        fleet.report("d1", seq, phase="leaving")
        fleet.step()
    for seq in range(4, 8):
        fleet.report("d1", seq, phase=phase, level=0)
        is_shown |= fleet.get("/view")["drones"][0]["astray"]
        fleet.step()
    is_recorded = any(event["kind"] == "drone_astray" for event in fleet.get("/events")["events"])
    marks = {column["reported"] for column in fleet.get("/timeline")["columns"] if column["commanded"] != "0"}
    assert is_shown == is_recorded == ("0" in marks) == (phase == "on_station")


@pytest.mark.parametrize(("phase", "why"), [("docked", "it is docked"), ("returning", "it is flying home")])
def test_a_drone_off_station_cannot_be_forced_on_and_the_refusal_says_where_it_is(service, phase, why):
    fleet = service.new_fleet()
    fleet.report("d1", 1, phase=phase, battery_pct=5)
    assert f"drone d1 cannot be forced on: {why}" in fleet.override("drone", drone="d1", level=3).text


def test_an_incident_calls_its_site_by_name(service):
    fleet = service.new_fleet(sites=[SITE | {"name": "Market Square"}])
    made = fleet.override("priority", site=SITE["id"], priority=5).json()
    assert (made["summary"], made["change"]["site"]) == ("site Market Square at priority 5", SITE["id"])
