import pytest

from support.running import SITE


@pytest.fixture(scope="module")
def fleet(service):
    fleet = service.new_fleet(sites=[SITE, {"id": "bridge", "lat": 53, "lon": 13}])
    for slot in range(7):
        fleet.report("d1", slot, load=slot / 10, level=1)
        fleet.report("d2", slot, battery_pct=5)
        fleet.step()
    return fleet


def slots(entries):
    return [entry["slot"] for entry in entries]


def test_schedules_page_newest_first(fleet):
    pages, cursor = [], {}
    while cursor.get("before_slot", 0) is not None:
        page = fleet.get("/schedules", limit=3, **cursor)
        pages.append(slots(page["schedules"]))
        cursor = {"before_slot": page["next_before_slot"]}
    assert pages == [[8, 7, 6], [5, 4, 3], [2]]


def test_schedules_by_time_drone_and_site(fleet, policy):
    times = {schedule["slot"]: schedule["starts_at"] for schedule in fleet.get("/schedules")["schedules"]}
    found = fleet.get("/schedules", since=times[3], until=times[5], drone="d2", site="bridge")["schedules"]
    assert slots(found) == [5, 4, 3]
    assert [(command["drone"], command["reason"]) for command in found[0]["commands"]] == [
        ("d2", "low_battery")
    ]
    assert [(site["id"], site["cause"]) for site in found[0]["sites"]] == [("bridge", "no_drone_in_reach")]
    assert (found[0]["scheduler"], found[0]["policy"]) == ("cgr-dqn", policy.digest)


def test_load_history_shows_commanded_beside_done(fleet):
    samples = fleet.get("/drones/d1/load")["samples"]
    assert [sample["load"] for sample in samples] == [0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0]
    commanded = {s["slot"]: s["commands"][0]["level"] for s in fleet.get("/schedules")["schedules"]}
    assert [(s["commanded"], s["level"]) for s in samples] == [
        (commanded.get(s["slot"], 0), 1) for s in samples
    ]
    assert slots(
        fleet.get("/drones/d1/load", since=samples[2]["time"], until=samples[1]["time"])["samples"]
    ) == [5, 4]
    assert fleet.get("/drones/d2/load")["samples"][0]["load"] is None


def test_an_empty_period_is_not_an_unknown_drone(fleet):
    assert fleet.get("/drones/d1/load", until="2000-01-01T00:00:00Z")["samples"] == []
    assert fleet.call("GET", "/drones/d9/load").status_code == 404
    assert fleet.call("GET", "/schedules", drone="d9").status_code == 404
    assert fleet.call("GET", "/schedules", site="nowhere").status_code == 404
    assert fleet.call("GET", "/schedules", until="20270302").status_code == 422
    assert fleet.call("GET", "/sites/nowhere/vehicles").status_code == 404


def test_a_removed_drones_schedules_can_still_be_asked_for(service):
    fleet = service.new_fleet()
    fleet.report("d1", 1), fleet.step(), fleet.ok("DELETE", "/drones/d1"), fleet.step()
    assert fleet.get("/schedules", drone="d1", limit=1)["schedules"][0]["commands"] == []


def test_history_ends_at_the_retention(service):
    fleet = service.new_fleet(slot_s=300, retention_s=3600)
    for slot in range(15):
        fleet.report("d1", slot)
        fleet.step()
    assert slots(fleet.get("/drones/d1/load")["samples"]) == list(range(14, 2, -1))
    assert len(fleet.get("/schedules")["schedules"]) == 12
