"""A Redis that an earlier release wrote opens whole, and its fleet carries on."""

import base64
import json
import re

import pytest

from cgrdqn.scheduling.policy import Policy
from support.released import RELEASED, differences
from support.running import CGRDQN, FleetClient, bearer, environment, levels, process, served, until

LAYOUT_1, LAYOUT_2 = (json.loads((RELEASED / f"layout-{number}.json").read_text()) for number in (1, 2))
SERVICE_KEYS = """layout fleets replicas tokens tokens:mark policies policy:* audit workers
    frames:rgb frames:rgb:bytes frames:lidar frames:lidar:bytes frame:*"""
FLEET_KEYS = """fleet reports uplinks leases:0 leases:1 hold schedules inputs tallies summaries audit
    history:* vehicles:* looks unfused traffic:* quarters:* backlog queued latest outcomes set-aside
    arrivals:*"""
POLICY = RELEASED / "policy-1.onnx"
QUEUE = "cgrdqn:frames:lidar"
TOTALS = "/v1/fleets/town/totals"


def renamed_as_planned(period):
    """Release 0.2 gave planned figures under the names that the achieved ones now have, and had no others."""
    planned = {f"planned_{name}": period[name] for name in ("met_share", "mean_accuracy")}
    return period | planned | {"met_share": None, "mean_accuracy": None, "achieved_slots": 0}


def without_uncounted_flows(answer):
    """Release 0.2 worked flows out from the vehicles present, and forecast those."""
    if isinstance(answer, dict):
        dropped = ("dwell_s", "forecast_vph", *(("flow_vph", "flow_from") if "flow_from" in answer else ()))
        return {key: without_uncounted_flows(value) for key, value in answer.items() if key not in dropped}
    return list(map(without_uncounted_flows, answer)) if isinstance(answer, list) else answer


def restore(store, layout):
    for key, dumped in layout["keys"].items():
        store.restore(key, 0, base64.b64decode(dumped))


@pytest.fixture
def store(own_redis):
    """Layout 2, with its policy file put back."""
    with own_redis.client() as store:
        restore(store, LAYOUT_2)
        store.set(f"cgrdqn:policy:{LAYOUT_2['policy']}", POLICY.read_bytes())
        yield store


@pytest.fixture
def town(store, own_redis, policy):
    """Its fleet, served. Two things go by the real clock, so their times are moved.

    The queued frame must not have expired, and the workers must have stopped.
    """
    ((frame_id, fields),) = store.xrange(QUEUE)
    tomorrow_ms = max(store.time()[0] * 1000, int(frame_id.split(b"-")[0])) + 86_400_000
    store.xadd(QUEUE, fields, id=tomorrow_ms, maxlen=1, approximate=False)
    store.zadd("cgrdqn:workers", dict.fromkeys(store.zrange("cgrdqn:workers", 0, -1), 0))
    with served(own_redis.url, policy) as service:
        yield FleetClient(service.http, "town")


def test_a_store_from_release_0_1_opens_whole_and_carries_on(own_redis):
    with own_redis.client() as store:
        restore(store, LAYOUT_1)
        with served(own_redis.url, Policy(POLICY)) as service:
            fleet = FleetClient(service.http, "town")
            answers = {route: fleet.get(route) for route in LAYOUT_1["answers"]}
            assert differences(answers, LAYOUT_1["answers"], tolerance=0) == []
            assert "before an upgrade" in fleet.call("GET", "/replay").text
            assert not fleet.report("d1", 3)["accepted"]
            assert fleet.override("drone", drone="d1", level=2).is_success
            assert [levels(fleet.step())["d1"] for _ in range(3)] == [2, 2, 0]  # It then falls silent.
            assert (fleet.get("/totals")["total"]["slots"], store.get("cgrdqn:layout")) == (1, b"3")


def test_the_layout_2_store_has_every_kind_of_key(store):
    def kind(key):
        key = re.sub(r"\{\w+\}", "{}", key.decode().removeprefix("cgrdqn:"))
        return re.sub(r"\b(policy|frame|history|vehicles|traffic|quarters|arrivals):.+", r"\1:*", key)

    kinds = {*SERVICE_KEYS.split(), *("{}:" + name for name in FLEET_KEYS.split())}
    assert {kind(key) for key in store.scan_iter()} == kinds


def test_every_answer_of_layout_2_still_holds(town):
    answers = {route: town.http.get(route).json() for route in LAYOUT_2["answers"]}
    totals = LAYOUT_2["answers"][TOTALS]
    as_planned = {
        "total": renamed_as_planned(totals["total"]),
        "hours": list(map(renamed_as_planned, totals["hours"])),
        "planned_unmet_s": totals["unmet_s"],
    }
    assert differences(answers, without_uncounted_flows(LAYOUT_2["answers"]) | {TOTALS: as_planned}) == []
    assert (answers[TOTALS].keys() - as_planned.keys(), answers[TOTALS]["unmet_s"]) == ({"unmet_s"}, {})


def test_only_slots_decided_since_the_upgrade_have_achieved_figures(town):
    first = town.step()["slot"]
    town.step()
    total = town.get("/totals")["total"]
    assert (total["slots"], total["achieved_slots"], total["met_share"]) == (6, 0, None)
    town.step()
    found = town.get("/totals")
    assert (found["total"]["slots"], found["total"]["achieved_slots"], found["total"]["met_share"]) == (
        7,
        1,
        0,
    )
    assert set(found["unmet_s"].values()) == {300}
    assert [s["slot"] for s in town.get("/schedules")["schedules"] if s["achieved"]] == [first]


def test_a_slot_decided_by_the_policy_that_0_2_shipped_replays_though_nobody_added_that(store, town):
    town.http.post("/v1/policies/rollback", json={"reason": "to the shipped one"}).raise_for_status()
    town.http.delete(f"/v1/policies/{LAYOUT_2['policy']}").raise_for_status()
    assert not store.exists(f"cgrdqn:policy:{LAYOUT_2['policy']}")
    replay = town.get("/replay", slot=4)
    assert (replay["changes"], replay["replayed"]["policy"]) == ([], LAYOUT_2["policy"])


def test_each_stored_slot_replays_as_it_was_decided(town):
    schedules = LAYOUT_2["answers"]["/v1/fleets/town/schedules"]["schedules"]
    assert len(schedules) == 6
    for then in schedules:
        replay = town.get("/replay", slot=then["slot"])
        assert (replay["changes"], replay["replayed"]["policy"]) == ([], LAYOUT_2["policy"])
        assert replay["replayed"]["accuracy"] == pytest.approx(then["accuracy"], rel=1e-9)


def test_old_tokens_keep_their_roles_and_a_revoked_one_stays_revoked(town):
    tokens = {role: bearer(token) for role, token in LAYOUT_2["tokens"].items()}
    assert town.http.get("/v1/me", headers=tokens.pop("revoked")).status_code == 401
    assert [town.http.get("/v1/me", headers=token).json()["role"] for token in tokens.values()] == [*tokens]

    def report(drone, role):
        route = f"/v1/fleets/town/drones/{drone}/reports"
        return town.http.post(route, json={"boot": 1, "seq": 8}, headers=tokens[role]).status_code

    assert [report("d1", "drone"), report("d2", "drone"), report("d2", "viewer")] == [200, 403, 403]


def test_a_worker_finishes_the_queued_frame_and_the_fleet_carries_on(store, own_redis, policy):
    # The worker goes first, since a replica would expire a frame that has waited so long.
    with process([*CGRDQN, "worker"], env=environment(CGRDQN_REDIS_URL=own_redis.url)):
        until(lambda: not store.xlen(QUEUE))
    with served(own_redis.url, policy) as service:
        town = FleetClient(service.http, "town")
        frames = town.get("/frames")
        assert (frames["waiting"], frames["outcomes"]) == (0, {"queued": 3, "processed": 2, "set_aside": 1})
        assert not town.report("d1", 7)["accepted"]
        assert not town.upload("d1", 7)["accepted"]

        # Release 0.2 weighted the market by the flow that it had worked out.
        town.ok("PUT", "/traffic", {"flow_vph": {"bridge": 900, "market": 870.8779788449885}})
        schedule = town.step()
        assert differences(schedule, LAYOUT_2["next_schedule"] | {"replica": schedule["replica"]}) == []
        (figure,) = until(
            lambda: [each for each in town.get("/sites/market/traffic")["figures"] if each["slot"] == 6]
        )
        assert figure["detected"] == 3  # The cloud's cars. The drone's own upload had two.

        leases = town.report("d1", 8)["leases"]
        assert (leases[-1]["slot"], leases[-1]["level"]) == (8, levels(schedule)["d1"])
        assert town.get("/totals")["total"]["slots"] == 5
