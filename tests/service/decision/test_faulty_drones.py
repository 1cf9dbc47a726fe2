"""One faulty drone harms only its own part, and is shown with the reason."""

import asyncio
import json
import logging

import pytest

from cgrdqn.protocol.faults import FAULT_WORDS
from cgrdqn_service.store import Store
from support.crew import Crew
from support.running import SITE, levels, served

FOG = {"visibility_m": 400, "sun_elevation_deg": 45}


def logged(caplog, fleet):
    lines = (r for r in caplog.records if r.name == "cgrdqn_service.faults" and r.fleet == fleet.id)
    return [(line.event, line.drone, line.kind, line.detail) for line in lines]


def command(schedule, drone):
    return next(each for each in schedule["commands"] if each["drone"] == drone)


def flag(redis_url, fleet, *faults):
    async def call():
        store = Store(redis_url)
        await store.drones.flag(fleet.id, faults)
        await store.connection.aclose()

    asyncio.run(call())


@pytest.mark.parametrize(
    ("conduct", "kind"), [({"runs": 0}, "not_running"), ({"uploads": False}, "no_uploads")]
)
def test_a_neighbour_takes_over_from_a_dark_drone_which_is_tried_again(service, caplog, conduct, kind):
    caplog.set_level(logging.INFO, "cgrdqn_service.faults")
    crew = Crew(service, {f"d{n}": {"unit_power_w": 8 + n} for n in range(4)}, limits={"min_accuracy": 0.7})
    crew.fly(8)
    (chosen,) = (drone for drone, level in crew.told(crew.slot).items() if level)
    before, first = crew.conduct[chosen], crew.slot
    crew.conduct[chosen] = before | conduct
    crew.fly(8)

    met = [crew.achieved(slot)["sites"][0]["met"] for slot in range(first, first + 8)]
    dark = met.count(False)
    assert 0 < dark <= 5
    assert met == [False] * dark + [True] * (8 - dark)
    totals = crew.fleet.get("/totals", since=crew.schedules[first]["starts_at"])
    assert (totals["total"]["met_share"], totals["total"]["planned_met_share"]) == (1 - dark / 8, 1)
    assert (totals["unmet_s"], totals["planned_unmet_s"]) == ({"market": 2 * dark}, {})

    fault = {"kind": kind, "detail": FAULT_WORDS[kind]}
    shown = next(drone for drone in crew.fleet.get("/view")["drones"] if drone["id"] == chosen)
    assert (crew.faults(), shown["faults"], shown["reason"]) == ({chosen: [kind]}, [fault], "faulty")
    assert shown["detail"].startswith(fault["detail"])
    assert logged(caplog, crew.fleet) == [("fault", chosen, *fault.values())]

    crew.conduct[chosen] = before
    assert "trial" in [command(crew.fly(), chosen)["reason"] for _ in range(20)]
    assert crew.faults() == {}
    assert logged(caplog, crew.fleet)[1:] == [("fault_cleared", chosen, *fault.values())]


@pytest.mark.parametrize(
    "conduct",
    [
        {"records_on_board": True},
        {},
        {"switched": True, "lost": False},
        {"switched": False, "lost": False, "runs": 3},
    ],
    ids=["recorder", "recorder that does not say so", "switched", "shadowed"],
)
def test_a_drone_that_has_no_need_to_upload_is_neither_flagged_nor_counted_unmet(service, conduct):
    crew = Crew(service, {"d1": {"uploads": False} | conduct}, limits={"min_accuracy": 0.7})
    crew.fly(20)
    total = crew.fleet.get("/totals", since=crew.schedules[3]["starts_at"])["total"]
    assert (crew.faults(), total["met_share"], total["achieved_slots"]) == ({}, 1, 17)


def test_flat_drones_count_against_no_limit(service):
    sites = [SITE | {"id": f"s{n}", "lat": SITE["lat"] + n * 1e-6} for n in range(210)]
    crew = Crew(service, {"good": {}}, sites=sites, limits={"min_accuracy": 0.7})
    place = {"lat": SITE["lat"], "lon": SITE["lon"]}
    for slot in range(4):
        flat = [{"drone": f"flat{n}", "boot": 1, "seq": slot, "battery_pct": 0} | place for n in range(960)]
        assert crew.fleet.ok("POST", "/reports", {"reports": flat})["refused"] == []
        schedule = crew.fly()
    assert (len(schedule["commands"]), schedule["fallback"]) == (961, None)
    assert [drone for drone, level in levels(schedule).items() if level] == ["good"]
    assert all(site["met"] for site in crew.achieved(3)["sites"])


@pytest.mark.parametrize(
    ("at_first", "later", "why"),
    [
        ({}, {"heard": False, "uploads": False}, "missing: it has not reported lately"),
        (
            {},
            {"lat": None, "lon": None, "battery_pct": 9},
            "away: its battery, at 9.0 %, is under the reserve",
        ),
        ({"lat": None, "lon": None}, {"lat": None, "lon": None}, "missing: its position is unknown"),
        ({"heard": False}, {"heard": False}, "missing: it is expected, and has not reported"),
    ],
    ids=["silent", "recharging", "never placed", "never heard"],
)
def test_a_sites_missing_second_drone_is_named(service, at_first, later, why):
    stations = [SITE | {"id": "second"}] if at_first else []
    crew = Crew(service, {"first": {}, "second": at_first}, drones=stations, limits={"max_active": 2})
    crew.fleet.ok("PUT", "/weather", FOG)
    assert crew.fly(4)["sites"][0]["met"] == (not at_first)
    crew.conduct["second"] = later
    schedule = crew.fly(6)
    (site,) = schedule["sites"]
    assert (site["cause"], site["detail"]) == ("drone_unavailable", f"second is {why}")
    assert crew.fleet.get("/replay", slot=schedule["slot"])["replayed"]["sites"] == [site]


def test_a_flag_is_shown_everywhere_as_the_cause_and_lapses(own_redis, policy, caplog):
    caplog.set_level(logging.INFO, "cgrdqn_service.faults")
    with served(own_redis.url, policy) as service, served(own_redis.url, policy) as other:
        crew, words = (
            Crew(service, {"d1": {}}, slot_s=10, limits={"min_accuracy": 0.7}),
            FAULT_WORDS["no_uploads"],
        )
        fleet, fault = crew.fleet, {"kind": "no_uploads", "detail": words}
        crew.fly(2)
        crew.conduct = {}
        crew.fly(4)
        fleet.upload("stranger", 1)
        flag(own_redis.url, fleet, ("d1", "no_uploads"), ("stranger", "no_uploads"))
        crew.fly()
        fleet.http = other.http  # Another replica decides next, and must not log it again.
        schedule = crew.fly()

        assert (command(schedule, "d1")["reason"], words in command(schedule, "d1")["detail"]) == (
            "faulty",
            True,
        )
        assert words in schedule["sites"][0]["detail"]
        assert crew.faults() == {"d1": ["no_uploads"]}
        assert fleet.get("/drones")["unreported"] == [{"id": "stranger", "faults": [fault]}]
        assert {d["id"]: d["faults"] for d in fleet.get("/view")["drones"]} == {
            "d1": [fault],
            "stranger": [fault],
        }
        listed = json.loads(service.cli("status", "--json").stdout)["faults"]
        assert listed == [{"fleet": fleet.id, "drone": drone} | fault for drone in ("d1", "stranger")]

        assert command(crew.fly(5), "d1")["reason"] == "silent"
        assert [line[:2] for line in logged(caplog, fleet)] == [
            (event, drone) for event in ("fault", "fault_cleared") for drone in ("d1", "stranger")
        ]
        with own_redis.client() as store:
            assert not store.exists(f"cgrdqn:{{{fleet.id}}}:flags")
            flag(own_redis.url, fleet, *((f"d{n}", "no_uploads") for n in range(4_100)))
            assert store.hlen(f"cgrdqn:{{{fleet.id}}}:flags") == 4_000


def test_a_faulty_drone_that_is_forced_on_is_not_counted_on_and_says_so(service):
    crew = Crew(service, {"d1": {"runs": 0}})
    crew.fly(8)
    assert crew.fleet.override("drone", drone="d1", level=3).is_success
    schedule = crew.fly(2)
    assert (command(schedule, "d1")["reason"], schedule["sites"][0]["met"]) == ("forced_on", False)
    assert FAULT_WORDS["not_running"] in crew.fleet.get("/drones/d1/why")["answer"]
