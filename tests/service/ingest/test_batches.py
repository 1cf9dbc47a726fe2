import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.protocol.reports import BatchReply, ReportReply
from cgrdqn.protocol.uploads import Upload
from cgrdqn_service.ingest.exchange import Exchange
from cgrdqn_service.store import Store
from support.running import SITE, served
from support.uploads import cars


def relayed(drone, seq=1, **state):
    return {"drone": drone, "boot": 1, "seq": seq, "lat": SITE["lat"], "lon": SITE["lon"]} | state


def test_a_batch_does_what_its_reports_would_do_one_by_one(service):
    single, batched = service.new_fleet(), service.new_fleet()
    for slot in range(1, 5):
        reports = [
            relayed("=1+1", slot, load=slot / 7),
            relayed("far", slot + 1, lat=50, boot=2),
            relayed("far", slot, boot=2),
            relayed("far", 99, boot=1),
            relayed("=1+1", slot, load=1),
        ]
        one_by_one = [single.report(**report) for report in reports]
        replies = batched.ok("POST", "/reports", {"reports": reports})
        assert BatchReply.model_validate(replies).model_dump() == replies
        assert ReportReply.model_validate(one_by_one[0]).model_dump() == one_by_one[0]
        timing = {"next_report_in_ms": replies["replies"][0]["next_report_in_ms"]}
        assert [r | {"drone": s["drone"]} | timing for r, s in zip(one_by_one, reports, strict=True)][:3] == (
            replies["replies"][:3]
        )
        assert [(r["accepted"], r["superseded"]) for r in replies["replies"]][2:] == [(0, 0), (0, 1), (0, 0)]
        assert single.step()["commands"] == batched.step()["commands"]
    assert replies["replies"][0]["leases"][0]["level"] > 0
    assert single.get("/drones") == batched.get("/drones")


def test_a_bad_report_costs_the_others_nothing(service):
    fleet = service.new_fleet()
    reports = [relayed("a", battery_pct=101), relayed("b"), 7, relayed("c/d"), relayed("e")]
    found = fleet.ok("POST", "/reports", {"reports": reports})
    assert [reply["drone"] for reply in found["replies"]] == ["b", "e"]
    assert [(refusal["index"], refusal["detail"][:6]) for refusal in found["refused"]] == [
        (0, "batter"),
        (2, "Input "),
        (3, "drone:"),
    ]
    assert fleet.ok("POST", "/reports", {"reports": [7]})["replies"] == []
    for report in (relayed("b"), {}):
        assert fleet.call("POST", "/reports", {"reports": [report] * 1_001}).status_code == 422
    assert fleet.call("POST", "/reports", {"reports": [relayed("b")], "colour": 1}).status_code == 422


def test_a_full_fleet_is_scheduled_and_refuses_only_the_drones_past_its_limit(service):
    fleet = service.new_fleet()
    reports = [relayed(f"d{n}", lat=SITE["lat"] + n * 1e-5) for n in range(MAX_DRONES + 1)]
    for first in range(0, len(reports), 700):
        refused = fleet.ok("POST", "/reports", {"reports": reports[first : first + 700]})["refused"]
    assert [refusal["index"] for refusal in refused] == [MAX_DRONES % 700]
    assert fleet.call("POST", "/drones/extra/reports", {"boot": 1, "seq": 1}).status_code == 409
    schedule = fleet.step()
    assert (len(schedule["commands"]), schedule["sites"][0]["met"], schedule["fallback"]) == (
        MAX_DRONES,
        True,
        None,
    )


def test_reports_that_arrive_together_each_get_their_own_leases(service):
    fleet = service.new_fleet()
    names = [f"d{n}" for n in range(40)]
    fleet.ok(
        "POST",
        "/reports",
        {"reports": [relayed(name, battery_pct=5 if n % 2 else 90) for n, name in enumerate(names)]},
    )
    commands = {command["drone"]: command["reason"] for command in fleet.step()["commands"]}
    with ThreadPoolExecutor(40) as threads:
        replies = list(threads.map(lambda name: fleet.report(name, 2), names))
    assert [reply["leases"][0]["reason"] for reply in replies] == [commands[name] for name in names]


def test_uploads_that_arrive_together_count_as_they_would_apart(own_redis, policy):
    sites = [SITE, SITE | {"id": "north", "lat": SITE["lat"] + 0.01}]

    def upload(drone, seq, site, seen):
        return drone, Upload(boot=1, seq=seq, detections=seen, lat=site["lat"], lon=site["lon"])

    market, north = sites
    uploads = [
        upload("a", 1, market, cars(market, 2)),
        upload("b", 1, market, cars(market, 2)),
        upload("a", 1, market, cars(market, 9)),
        upload("c", 1, north, cars(north, 3)),
        upload("d", 1, north, cars(north, 1) * 750),
        upload("a", 2, market, cars(market, 2)),
    ]

    async def send_together(fleet):
        exchange = Exchange(store := Store(own_redis.url))
        async with aclosing(store):
            return await asyncio.gather(*(exchange.upload(fleet, *each) for each in uploads))

    with served(own_redis.url, policy) as service:
        fleet = service.new_fleet(sites=sites)
        accepted = [reply.accepted for reply in asyncio.run(send_together(fleet.id))]
        assert accepted == [True, True, False, True, True, True]
        fleet.step()
        figures = [site["latest"] for site in fleet.get("/traffic")["sites"]]
    assert [figure["detected"] for figure in figures] == [2, 3]  # 750 cannot stand there.
