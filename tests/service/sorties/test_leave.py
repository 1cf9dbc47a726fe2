"""No sortie launches without leave, and none twice."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from cgrdqn.agent import Agent, FlightState
from cgrdqn.client.http import direct_transport
from support.check_ins import DOCKED, SLOT_S, Docked, account_of
from support.running import SITE, TOKEN, FleetClient, bearer, served, until

TWO_SITES = [SITE, SITE | {"id": "bridge", "lon": SITE["lon"] + 0.008}]


def test_a_real_fleets_sortie_is_advice_until_released_and_a_release_covers_only_that_sortie(service):
    fleet = Docked(service)
    shown = fleet.first()
    release = fleet.direct("release", {"sortie": shown["id"]})
    assert fleet.ask(shown) == "not_its_time"
    fleet.wait_for(shown)
    fleet.undo(release)
    assert fleet.ask(shown) == "not_released"

    fleet.direct("release", {"sortie": shown["id"]})
    fleet.advance(3)
    replacement = fleet.first()
    assert (replacement["state"], fleet.ask(shown)) == ("advice", "not_planned")
    assert fleet.ask(fleet.wait_for(replacement)) == "not_released"
    fleet.direct("release", expires_in_s=600)
    assert fleet.ask(replacement) == "given"


def test_late_drones_of_one_dock_do_not_lift_off_together(service):
    fleet = Docked(service, sites=TWO_SITES, slot_s=5)
    fleet.direct("release", expires_in_s=600)
    fleet.advance()
    first, second = fleet.sorties("released")[:2]
    fleet.wait_for(second)
    assert (fleet.ask(first), fleet.ask(second)) == ("given", "separation")
    fleet.ok("POST", "/step")
    assert fleet.ask(second) == "given"


def test_a_drone_that_is_held_and_grounded_is_shown_as_grounded(service):
    fleet = Docked(service)
    fleet.direct("hold")
    fleet.direct("ground")
    assert fleet.get("/sorties")["drones"][0]["unavailable"].startswith("grounded by")


@pytest.mark.parametrize(("simulated", "airborne"), [(True, 0), (False, 1)])
def test_only_a_simulated_flight_ends_with_the_run_that_flew_it(service, simulated, airborne):
    fleet = Docked(service, simulated=simulated)
    fleet.direct("release", expires_in_s=600)
    drone = fleet.launch(fleet.first())["drone"]
    spec = fleet.get()["spec"]
    fleet.ok("PUT", "", spec | {"survey": spec["survey"] | {"windows": ["12:00-12:30"]}})
    fleet.check_in(drone, instance="second", state=DOCKED)
    assert fleet.get("/sorties")["airborne"] == airborne


def test_leave_is_checked_against_that_moment(service):
    fleet = Docked(service, wind_m_s=None)
    fleet.direct("release", expires_in_s=600)
    sortie = fleet.wait_for(fleet.first())
    assert fleet.ask(sortie) == "wind_unknown"
    assert "assumes calm" in fleet.get("/sorties")["notes"][0]
    fleet.ok("PUT", "/weather", {"wind_m_s": 1, "observed_at": "2027-05-03T09:00:00+02:00"})
    assert fleet.ask(sortie) == "wind_unknown"
    fleet.direct("release", expires_in_s=600, assume_calm=True)

    for state, cause in (
        ({"battery_pct": 31}, "charge"),
        ({"ready_in_s": 9}, "charge"),
        ({"dock_fit": False}, "unfit"),
    ):
        assert fleet.ask(sortie, state=DOCKED | state) == cause
    for kind, scope, cause in (
        ("hold", {"dock": "depot"}, "held"),
        ("ground", {"drone": sortie["drone"]}, "grounded"),
    ):
        directive = fleet.direct(kind, scope)
        assert fleet.ask(sortie) == cause
        fleet.undo(directive)
    assert fleet.ask(sortie) == "given"
    fleet.ok("PUT", "/weather", {"wind_m_s": 20})
    assert fleet.ask(sortie) == "wind"


def test_a_drone_that_may_be_up_counts_against_max_airborne(service):
    fleet = Docked(service, simulated=True, limits={"max_airborne": 1})
    sortie = fleet.wait_for(fleet.first())
    other = next(drone for drone in fleet.states if drone != sortie["drone"])
    fleet.check_in(other, state={"phase": "returning", "battery_pct": 50})
    assert fleet.ask(sortie) == "max_airborne"
    fleet.check_in(other)
    assert fleet.ask(sortie) == "given"
    fleet.states.pop(sortie["drone"])
    fleet.advance(8)
    assert [each["id"] for each in fleet.sorties("unconfirmed")] == [sortie["id"]]
    assert fleet.get("/sorties")["airborne"] == 1


def test_a_restarted_process_or_a_twin_never_gets_the_same_leave(service):
    fleet = Docked(service, simulated=True)
    sortie = fleet.wait_for(fleet.first())
    asking = fleet.body(sortie["drone"], asks_leave=sortie["id"])
    assert fleet.ask(sortie) == "given"
    assert fleet.ok("POST", f"/drones/{sortie['drone']}/check-ins", asking)["leave"] is None  # It came late.
    assert fleet.ask(sortie, launched=sortie["id"]) == "launched"
    assert fleet.ask(sortie, instance="second") == "launched"
    assert fleet.get("/sorties")["airborne"] == 1


def test_while_two_processes_use_an_id_neither_launches(service):
    fleet = Docked(service, simulated=True)
    sortie = fleet.wait_for(fleet.first())
    assert [fleet.ask(sortie, instance=name) for name in ("second", "first")] == ["contested"] * 2


def test_leave_that_was_never_heard_frees_the_drone_and_is_not_given_again(service):
    fleet = Docked(service, simulated=True)
    sortie = fleet.wait_for(fleet.first())
    assert fleet.ask(sortie) == "given"
    fleet.check_in(sortie["drone"])
    assert (fleet.get("/sorties")["airborne"], fleet.ask(sortie)) == (0, "launched")


def test_a_drones_token_acts_for_no_other(service):
    fleet = Docked(service, simulated=True)
    sortie = fleet.wait_for(fleet.first())
    other = next(drone for drone in fleet.states if drone != sortie["drone"])
    headers = bearer(service.issue("drone", fleet=fleet.id, drone=other)["token"])

    def as_other(drone, **more):
        path = f"/v1/fleets/{fleet.id}/drones/{drone}/check-ins"
        return service.http.post(path, json=fleet.body(drone, **more), headers=headers)

    assert as_other(sortie["drone"]).status_code == 403
    assert as_other(other, asks_leave=sortie["id"]).json()["refusal"]["cause"] == "not_planned"
    fleet.launch(sortie)
    assert as_other(other, flown=[account_of(sortie)]).is_success
    assert (fleet.get("/flown")["sorties"], len(fleet.sorties("airborne"))) == ([], 1)


class LosesLeave(httpx.AsyncBaseTransport):
    """Loses the first reply that gives leave."""

    def __init__(self):
        self.inner, self.lost, self.is_down = direct_transport(), 0, False

    async def handle_async_request(self, request):
        if self.is_down:
            raise httpx.ConnectError("down")
        response = await self.inner.handle_async_request(request)
        if json.loads(await response.aread())["leave"] and not self.lost:
            self.lost += 1
            raise httpx.ReadError("lost")
        return response

    async def aclose(self):
        await self.inner.aclose()


def test_the_agent_launches_once_after_a_lost_reply_and_comes_home_without_the_service(service):
    fleet, link = Docked(service, simulated=True), LosesLeave()
    sortie = fleet.first()
    fleet.states = {}
    docked, up = FlightState(**DOCKED), FlightState(phase="on_station", battery_pct=90, sortie=sortie["id"])

    async def fly():
        clock = {"transport": link, "clock": lambda: fleet.elapsed_s}
        async with Agent(service.url, fleet.id, sortie["drone"], TOKEN, **clock) as agent:
            launches = []
            for _ in range(6):  # As a new process, it must first have the id to itself.
                launches += filter(None, [(await agent.pilot.check_in(docked)).launch for _ in range(3)])
                if launches:
                    break
                fleet.advance()
            link.is_down, told = True, []
            for _ in range(8):
                told.append(
                    (await agent.pilot.check_in(up.model_copy(update={"sortie": launches[0].id}))).come_home
                )
                fleet.elapsed_s += SLOT_S
            return launches, told

    launches, told = asyncio.run(fly())
    assert (len(launches), link.lost) == (1, 1)
    assert told == [None] * 7 + ["link"]


@pytest.fixture
def replicas(own_redis, policy):
    with served(own_redis.url, policy) as one, served(own_redis.url, policy) as two:
        yield one, two


def test_two_replicas_share_one_cap_and_a_redis_that_lost_a_leave_gives_no_second(own_redis, replicas):
    survey = {"start": "2027-05-03", "windows": ["12:02-12:20"]}
    fleet = Docked(replicas[0], simulated=True, sites=TWO_SITES, survey=survey, limits={"max_airborne": 2})
    there, due = FleetClient(replicas[1].http, fleet.id), fleet.sorties("released")[:2]
    fleet.wait_for(due[-1])
    [spare] = fleet.states.keys() - {sortie["drone"] for sortie in due}
    fleet.check_in(spare, state={"phase": "returning", "battery_pct": 50})
    with own_redis.client() as store:
        store.save()

    def ask(client, sortie):
        body = fleet.body(sortie["drone"], asks_leave=sortie["id"])
        return client.ok("POST", f"/drones/{sortie['drone']}/check-ins", body)

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(ask, (fleet, there), due))
    assert [each["refusal"]["cause"] for each in answers if not each["leave"]] == ["max_airborne"]

    own_redis.kill()
    own_redis.start()
    until(lambda: there.call("GET", "/sorties").is_success and fleet.call("GET", "/sorties").is_success)
    assert {each["id"] for each in fleet.sorties("unconfirmed")} == {sortie["id"] for sortie in due}
    assert [fleet.ask(due[0]), fleet.ask(due[1], instance="second")] == ["launched"] * 2
