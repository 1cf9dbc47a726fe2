"""A fleet's trouble and audit log, as events."""

import json
from datetime import datetime, timedelta

import redis

from cgrdqn_service.store.keys import Keys
from support.crew import Crew
from support.running import SITE

SLOT_S = 20


def events(fleet, **query):
    return fleet.get("/events", **query)["events"]


def lasted_slots(event):
    lasted = datetime.fromisoformat(event["ends_at"]) - datetime.fromisoformat(event["time"])
    return lasted / timedelta(seconds=SLOT_S)


def settled(service, **spec):
    crew = Crew(service, {"d1": {}}, limits={"min_accuracy": 0.5}, slot_s=SLOT_S, **spec)
    crew.fly(4)
    return crew


def test_a_lost_drone_and_its_site_have_a_beginning_and_an_end_that_are_kept(service):
    crew = settled(service, sites=[SITE | {"name": "Market Square"}])
    fleet, crew.conduct["d1"] = crew.fleet, {"heard": False, "uploads": False}
    crew.fly(8)
    assert {(e["summary"], e["ends_at"]) for e in events(fleet, ongoing=True)} >= {
        ("drone d1 lost", None),
        ("site Market Square (market) unmet", None),
    }
    crew.conduct["d1"] = {}
    crew.fly(30)
    assert events(fleet, ongoing=True) == []
    (lost,) = events(fleet, topic="drones", text="LOST")
    assert (lost["drone"], lost["reason"]) == ("d1", "nothing was heard from it")
    assert lasted_slots(lost) == lost["slots"] == 8
    assert {event["site"] for event in events(fleet, text="square")} == {"market"}

    printed = service.cli("audit", "--trouble", "--fleet", fleet.id).stdout
    assert ("drone d1 lost (nothing was heard" in printed, "fleet set up" in printed) == (True, True)


def test_a_flickering_fault_is_one_event_and_stays_on_its_drone_for_a_minute(service):
    crew = Crew(service, {"d1": {}, "far": {"lat": 52.0}}, slot_s=SLOT_S)
    crew.fly(4)
    for conduct in ({"runs": 2}, {}, {"runs": 2}, {}, {}, {}):
        crew.conduct["far"] = {"lat": 52.0} | conduct
        crew.fly()
    (astray,) = events(crew.fleet, topic="drones")
    assert (astray["slots"], lasted_slots(astray)) == (2, 3)
    assert astray["reason"] == "it was told to be off, and reported being at level 2"
    assert [drone["trouble"] for drone in crew.fleet.get("/view")["drones"]] == [None, astray]
    crew.fly(3)
    assert [drone["trouble"] for drone in crew.fleet.get("/view")["drones"]] == [None, None]
    assert events(crew.fleet, topic="drones") == [astray]


def test_late_and_missed_slots_are_events_and_the_log_is_bounded_and_searched_in_pages(service, redis_url):
    crew = settled(service)
    fleet, keys = crew.fleet, Keys(crew.fleet.id)
    with redis.from_url(redis_url) as store:
        store.hincrby(keys.fleet, "late_slots")
        crew.fly()
        store.hincrby(keys.fleet, "stepped_slot", 3)
        fleet.step()
        assert [(e["kind"], e["slots"]) for e in events(fleet, topic="slots")] == [
            ("slots_missed", 3),
            ("slots_late", 1),
        ]
        began_us = events(fleet, topic="slots")[1]["id"][:16]
        spell = json.dumps(["drone_lost", "old", "", 0, 0, 1, False])
        store.zadd(keys.trouble, {f"{int(began_us) - 10**12}-{n:08x} {spell}": 0 for n in range(5_000)})
        for _ in range(8):
            fleet.step()
        assert store.zcard(keys.trouble) == 5_000
    assert len(events(fleet, topic="slots")) == 2


def test_pages_miss_nothing_and_a_cancelled_override_shows_its_true_end_on_any_page(service):
    crew = settled(service)
    fleet = crew.fleet
    fleet.override("pause", 3_600, id="show", reason="air show")
    crew.fly(12)
    ended = fleet.ok("DELETE", "/overrides/show", reason="over early")
    fleet.override("priority", SLOT_S, site="market", priority=5)
    crew.fly(12)
    paged, before = [], {}
    while before is not None:
        page = fleet.get("/events", limit=1, **before)
        paged += page["events"]
        before = page["next_before"] and {"before": page["next_before"]}
    assert paged == events(fleet)
    by_summary = {event["summary"]: event for event in paged}
    pause = by_summary["override set: fleet paused"]
    assert (pause["ends_at"], pause["cancelled_by"], pause["ongoing"]) == (
        ended["expires_at"],
        "admin",
        False,
    )
    assert by_summary["override cancelled: fleet paused"]["reason"] == "over early"
    assert not by_summary["override set: site market at priority 5"]["ongoing"]
    assert "an override held its drones back" in [event["reason"] for event in events(fleet, topic="sites")]
