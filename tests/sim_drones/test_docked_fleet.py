"""Simulated drones fly a survey from docks, with every sortie from the real service."""

import asyncio
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest

from cgrdqn.client.http import direct_transport
from cgrdqn.model.settings import Weather
from cgrdqn.protocol.flying.flights import FlownSortie
from cgrdqn.sorties.planner import plan
from cgrdqn.world.scenario import load_scenario, parse_scenario
from cgrdqn.world.surveying import survey_problem
from cgrdqn.world.world import World
from cgrdqn_drones.centre import Service
from cgrdqn_drones.docked.joining import world_under_way
from cgrdqn_drones.docked.logbook import Arrival, Launch
from cgrdqn_drones.fleet import SimulatedFleet
from support.running import TOKEN, FleetClient, until
from support.virtual_time import VirtualTimeLoop, VirtualTimeService

SHORT_FLIGHTS = """
format = 1
slot_s = 4
survey = { start = 2026-05-04, windows = ["08:00-08:30"], height_m = 40 }
conditions = { weather = "day", loss = 0.1, wind_m_s = 2, wind_from_deg = 270 }
airframe = { battery_wh = 25, hover_power_w = 190, charge_w = 900, turnaround_s = 30 }
limits = { battery_reserve_pct = 25 }
docks = [{ id = "depot", lat = 52.4346, lon = 13.5434, drones = 3 }]
sites = [{ id = "market", lat = 52.4356, lon = 13.5434, traffic_vph = 200 }]
"""
SCENARIO = parse_scenario(SHORT_FLIGHTS, Path("short.toml"))


class Run:
    """`at` maps a slot to what is done after it."""

    def __init__(self, service, world):
        self.world, self.client = world, FleetClient(service.http, uuid.uuid4().hex)
        self._service, self.events, self.is_cut_off = service, [], False

    def fly(self, slots, at=None, *, live=False):
        def on_slot(_):
            self.events += fleet.events
            (at or {}).get(fleet.metrics.slots, lambda: None)()

        name, slot_s = self.client.id, self.world.scenario.slot_s
        with asyncio.Runner(loop_factory=VirtualTimeLoop if live else None) as runner:
            clock = runner.get_loop().time
            transport = (
                VirtualTimeService(self._service, name, slot_s, clock).transport if live else self._link
            )
            target = Service(self._service.url, TOKEN, name, transport)
            fleet = SimulatedFleet(self.world, target, "myopic", on_slot, clock=clock)
            runner.run(fleet.run(slots, stepped=not live))
        self.summary = fleet.summary()
        return self.summary.flights

    def _link(self):
        run, inner = self, direct_transport()

        class Link(httpx.AsyncBaseTransport):
            aclose = inner.aclose

            async def handle_async_request(self, request):
                if run.is_cut_off and "/drones/" in request.url.path:
                    raise httpx.ConnectError("the service is away")
                return await inner.handle_async_request(request)

        return Link()

    def archived(self, count):
        def all_there():
            sorties = self.client.get("/flown")["sorties"]
            return len(sorties) >= count and sorties

        return until(all_there)


@pytest.fixture
def run(service):
    run = Run(service, world_under_way(SCENARIO, 1))
    yield run
    run.client.call("DELETE", "")


@pytest.mark.parametrize(
    "live", [False, pytest.param(True, marks=pytest.mark.trial)], ids=["stepped", "live"]
)
def test_reliefs_keep_a_site_watched_and_flown_sorties_are_archived(run, live):
    flights = run.fly(85, live=live)
    assert flights.on_station_share == 1
    assert flights.reliefs == flights.launches - flights.phases.get("outbound", 0) >= 2
    assert (flights.came_home_early, flights.lowest_landing_pct > 25) == ({}, True)
    assert run.summary.met_share > 0.9

    landed = [event for event in run.events if isinstance(event, FlownSortie)]
    archived = [each["flown"] for each in run.archived(len(landed))]
    assert len(landed) >= 2
    assert [(f["id"], f["energy_wh"]) for f in archived] == [(f.id, f.energy_wh) for f in landed]
    launched = datetime.fromisoformat(archived[-1]["launch"])
    began = datetime.now(UTC) if live else datetime(2026, 5, 4, 6, tzinfo=UTC)
    assert abs(launched - began) < timedelta(minutes=15)


def test_the_service_plans_round_a_drone_that_starts_in_the_air(run):
    run.fly(2)
    board = run.client.get("/sorties")
    aloft, relief = board["sorties"][:2]
    leaves, arrives = (
        datetime.fromisoformat(at) for at in (aloft["visits"][0]["leave"], relief["visits"][0]["arrive"])
    )
    assert (aloft["state"], board["gaps"]) == ("airborne", [])
    assert timedelta() <= leaves - arrives < timedelta(seconds=15)


def test_a_rise_in_wind_brings_drones_home_and_keeps_them_there(run):
    def blow():  # Over the limit as the service reckons it, so that the recall is the service's.
        run.client.override("weather", weather={"wind_m_s": 11, "gust_m_s": 15}).raise_for_status()

    flights = run.fly(20, {2: blow})
    assert (flights.came_home_early, flights.launches, flights.phases) == ({"wind": 1}, 0, {"docked": 3})
    assert {gap["cause"] for gap in run.client.get("/sorties")["gaps"]} == {"wind"}


def test_the_centre_reports_a_rise_in_the_worlds_own_wind(run):
    def blow():
        run.world.airfield.air.forecast_at = lambda _: Weather(wind_m_s=10, gust_m_s=14)

    assert run.fly(4, {1: blow}).phases == {"returning": 1, "docked": 2}
    assert run.client.get("/sorties")["wind"]["grounded_by"] == "wind"


def test_a_lost_service_strands_no_drone(run):
    flights = run.fly(50, {12: lambda: setattr(run, "is_cut_off", True)})
    assert (flights.launches, flights.landings, flights.phases) == (1, 2, {"docked": 3})
    assert flights.came_home_early["link"] >= 1
    assert flights.lowest_landing_pct > 25


def test_a_real_fleet_flies_no_sortie_until_it_is_released(run):
    def make_real():
        run.client.ok("PUT", "", run.client.get()["spec"] | {"simulated": False})

    def release():
        states = [sortie["state"] for sortie in run.client.get("/sorties")["sorties"]]
        assert "advice" in states
        assert [each.phase for each in run.world.airfield.aircraft] == ["docked"] * 3
        assert not any(isinstance(event, Launch) for event in run.events)
        run.client.ok("POST", "/directives", {"kind": "release", "reason": "a test", "expires_in_s": 600})

    assert run.fly(55, {1: make_real, 40: release}).launches >= 1


def test_docked_drones_are_sent_out_when_none_starts_in_the_air(service):
    start = SCENARIO.conditions.model_copy(update={"start": datetime(2026, 5, 4, 6, tzinfo=UTC)})
    run = Run(service, World(SCENARIO.model_copy(update={"conditions": start}), 1))
    run.fly(20)
    run.client.ok("DELETE", "")
    assert [(e.site, e.relieves) for e in run.events if isinstance(e, Arrival)] == [("market", None)]


@pytest.mark.trial
def test_the_towns_plan_has_no_gap():
    assert plan(survey_problem(load_scenario("town"))).unwatched == []


@pytest.mark.trial
def test_the_town_is_watched_from_the_first_slot_with_a_relief_in_two_minutes(service):
    run, early = Run(service, world_under_way(load_scenario("town"), 0)), []
    assert run.world.on_station.sum() == len(run.world.site_ids)
    flights = run.fly(300, {60: lambda: early.extend(run.events)})
    assert any(isinstance(event, Arrival) and event.relieves for event in early)
    assert flights.on_station_share > 0.99
    assert (flights.reliefs >= 2, flights.came_home_early, flights.lowest_landing_pct > 25) == (
        True,
        {},
        True,
    )
    assert run.archived(1)[0]["flown"]["visits"]
    run.client.ok("DELETE", "")


@pytest.mark.parametrize("is_recalled", [False, pytest.param(True, marks=pytest.mark.trial)])
def test_a_drone_that_leaves_raises_no_alarm_and_a_relief_leaves_no_gap(service, is_recalled):
    lossless = SHORT_FLIGHTS.replace("loss = 0.1", "loss = 0").replace("slot_s = 4", "slot_s = 2")
    run = Run(service, world_under_way(parse_scenario(lossless, Path("short.toml")), 1))

    def recall():
        run.client.ok("POST", "/directives", {"kind": "recall", "reason": "a test"})

    try:
        flights = run.fly(20, {8: recall}) if is_recalled else run.fly(40)
        events = run.client.get("/events")["events"]
        assert {each["kind"] for each in events if each["slots"]} == {"site_unmet"}
        if is_recalled:
            assert "on_station" not in flights.phases
        else:
            assert flights.reliefs == 1
            assert sum(each["slots"] or 0 for each in events) == 1  # The run's first slot is a cold one.
    finally:
        run.client.call("DELETE", "")
