"""Changing one site's legs."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.counted import junction


def legs(*bearings):
    return junction(bearings=bearings).model_dump(mode="json")["legs"]


def put(fleet, new, site="market", **more):
    return fleet.call("PUT", f"/sites/{site}/legs", {"legs": new, "reason": "As built"} | more)


@pytest.fixture
def fleet(service):
    sites = [junction(id).model_dump() for id in ("market", "a/b", "c", "d")]
    return service.new_fleet(sites=sites, limits={"max_active": 3})


def test_only_the_sites_legs_change_and_once_in_the_audit_log(fleet):
    spec = fleet.get("")["spec"]
    first, repeat = (put(fleet, legs(0, 90, 180), replaces=spec["sites"][0]["legs"]) for _ in range(2))
    assert first.json()["warnings"][0].startswith("no leg is now called EB")
    assert repeat.json()["legs"] == legs(0, 90, 180)
    spec["sites"][0]["legs"] = legs(0, 90, 180)
    assert fleet.get("")["spec"] == spec
    (event,) = [each for each in fleet.get("/events")["events"] if each["kind"] == "legs_set"]
    assert (event["summary"], event["site"]) == ("legs set: market, 3 legs", "market")

    assert put(fleet, legs(0, 180), replaces=legs(0, 90, 180, 270)).status_code == 409
    assert put(fleet, []).json()["legs"] == []
    assert fleet.get("/sites")["sites"][0]["legs_are"] == "unknown"


def test_sites_that_are_changed_at_once_all_keep_their_change(fleet):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda site: put(fleet, legs(10, 190), site), ("market", "a/b", "c", "d")))
    assert [site["legs"] for site in fleet.get("/sites")["sites"]] == [legs(10, 190)] * 4


def test_legs_by_which_nothing_could_be_counted_are_refused(fleet):
    north, south = legs(0, 180)
    for new, cause in (
        ([north], "two legs at least"),
        (legs(0, 5, 180), "two legs that lead the same way"),
        ([north, {"lat": 52.4356, "lon": 13.5434}], "leg 2 must reach 10 to 2,000 m"),
        ([north, {"lat": 13.5434, "lon": 52.4356}], "leg 2 must reach 10 to 2,000 m"),
        ([north | {"bearing_deg": 170}, south], "leg 1 must lead away"),
    ):
        refused = put(fleet, new)
        assert (refused.status_code, cause in refused.json()["detail"]) == (422, True)
    assert put(fleet, legs(0, 180), "nowhere").status_code == 404
    assert fleet.get("/sites")["sites"][0]["legs"] == legs(0, 90, 180, 270)
