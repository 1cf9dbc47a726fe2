"""Who holds a place: the bridge and a stepped service, on a virtual clock and a link in memory."""

import asyncio
import itertools

import numpy as np
import pytest

from cgrdqn.bridge.gateway import Gateway, NewFleet
from cgrdqn.bridge.mavlink.framing import Deframer, LinkStats
from cgrdqn.bridge.mavlink.links import Route
from cgrdqn.bridge.mavlink.profiles import load_profile
from cgrdqn.bridge.running import run_live
from cgrdqn.errors import ConflictError, NotFoundError
from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.protocol.reports import DroneState
from cgrdqn_drones.autopilot import Autopilot, Faults, Parameters
from support.running import SITE


@pytest.mark.parametrize(
    "limits", [{"max_active": 1, "max_power_w": 99}, {"max_active": 2, "max_power_w": 30}]
)
def test_an_on_waits_for_a_confirmed_off(rig, limits):
    fleet = rig(limits)
    fleet.force(mav2=0, mav1=2)
    assert fleet.fly(4) == [2, 0]
    fleet.autopilots[1].faults = Faults(refusals=1)
    fleet.force(mav1=0, mav2=2)
    assert fleet.fly(4) == [2, 0]
    assert fleet.registry.by_system[2].wanted(fleet.now_s) == 2
    assert (fleet.reported("mav1")["level"], fleet.reported("mav1")["observed_level"]) == (2, 2)
    fleet.autopilots[1].faults = Faults()
    assert fleet.fly(2) == [0, 2]
    assert fleet.reported("mav2")["acknowledged_level"] == 2


def test_a_lost_aircraft_holds_its_place_until_released_and_is_switched_off_on_its_return(rig):
    fleet = rig({"max_active": 1})
    fleet.force(mav1=3)
    assert fleet.fly(4) == [3, 0]
    fleet.unheard.add(1)
    assert fleet.fly(7) == [3, 0]
    assert (fleet.reported("mav1")["lost"], fleet.reported("mav1")["level"]) == (True, 3)
    assert fleet.fleet.override("release", drone="mav1").is_success
    assert fleet.fly(5)[1] > 0
    assert (fleet.reported("mav1")["lost"], fleet.reported("mav1")["level"]) == (True, 0)
    fleet.unheard.clear()
    assert fleet.fly(1)[0] == 0


def test_a_relay_is_restored_after_a_reboot_and_opened_when_the_service_is_lost(rig):
    fleet = rig({}, profiles={1: load_profile("relay-lidar", {0})})
    fleet.force(mav1=1, mav2=0)
    assert fleet.fly(4) == [1, 0]
    fleet.autopilots[1].reboot(fleet.now_s)
    fleet.autopilots[1].payloads.relay_closed = False
    assert fleet.fly(6) == [1, 0]
    assert fleet.autopilots[1].payloads.relay_closed
    assert fleet.fly(2, service_up=False) == [0, 0]


def test_one_drone_first_leaves_the_others_alone(rig):
    fleet = rig({}, commanded=[2], parameters=Parameters(streams=True))
    fleet.force(mav1=1, mav2=1)
    assert fleet.fly(4) == [0, 1]
    assert fleet.autopilots[1].accepted + fleet.autopilots[1].refused == 0


def test_a_second_sender_with_the_same_system_id_does_not_get_the_commands(rig):
    fleet = rig({})
    twin = Autopilot(1, Faults(), np.random.default_rng(0), Parameters(streams=True))
    for frame in twin.telemetry(DroneState(lat=10, lon=10), 0.5, 0):
        fleet.registry.take(Deframer(LinkStats()).feed(frame)[0], Route(fleet, "twin"), fleet.now_s)
    aircraft = fleet.registry.by_system[1]
    assert (aircraft.routes.main.peer, aircraft.aloft(fleet.now_s).lat) == (1, SITE["lat"])


def test_a_twin_cannot_confirm_that_a_lost_aircraft_is_off(rig):
    fleet = rig({"max_active": 1})
    fleet.autopilots["twin"] = Autopilot(1, Faults(), np.random.default_rng(0))
    fleet.force(mav1=3)
    assert fleet.fly(4) == [3, 0, 0]
    fleet.unheard.add(1)
    assert fleet.fly(8) == [3, 0, 0]
    assert list(fleet.registry.limiter.maybe_on) == ["mav1"]


def test_an_aircraft_whose_address_changes_is_followed(rig):
    fleet = rig({})
    fleet.force(mav1=3, mav2=0)
    assert fleet.fly(4) == [3, 0]
    fleet.autopilots["moved"] = fleet.autopilots.pop(1)
    fleet.deaf.add(1)
    fleet.force(mav1=1)
    assert fleet.fly(8) == [0, 1]


def test_what_a_crashed_bridge_left_on_holds_its_place_until_a_release_which_lasts(rig):
    fleet = rig({"max_active": 1})
    fleet.force(mav1=3)
    assert fleet.fly(4) == [3, 0]
    fleet.unheard.add(1)
    fleet.start_bridge()
    assert fleet.fly(8) == [3, 0]
    assert list(fleet.registry.limiter.maybe_on) == ["mav1"]
    assert fleet.fleet.override("release", drone="mav1", expires_in_s=6).is_success
    assert fleet.fly(10)[1] > 0


def test_a_watched_aircraft_that_is_lost_takes_no_place(rig):
    fleet = rig({"max_active": 1}, commanded=[2], parameters=Parameters(streams=True))
    fleet.force(mav2=2)
    fleet.unheard.add(1)
    assert fleet.fly(8) == [0, 2]


def test_px4s_interval_profile_changes_level_while_it_runs(rig):
    fleet = rig({})
    for level in (3, 1, 2):
        fleet.force(mav2=level)
        assert fleet.fly(4)[1] == level


def test_an_aircraft_that_never_answers_is_named(rig):
    fleet = rig({})
    fleet.deaf.add(2)
    fleet.force(mav2=1)
    fleet.fly(8)
    assert [text for text in fleet.told if "answering" in text] == [
        "mav2: not answering commands, so it holds a place"
    ]


def test_create_never_changes_a_fleet_that_exists_or_ignores_a_limit(rig):
    fleet = rig({"max_active": 1})
    spec = fleet.fleet.get()["spec"]
    with pytest.raises(ConflictError, match="another --max-active"):
        fleet.start_bridge(NewFleet(max_active=2))
    fleet.fleet.ok("DELETE", "")
    fleet.start_bridge(NewFleet())
    fleet.fleet.ok("PUT", "", spec)
    fleet.fly(1, service_up=False)
    fleet.run(fleet.gateway.make_fleet())
    assert fleet.fleet.get()["spec"] == spec


def test_a_bridge_stops_when_a_later_one_takes_its_drones(rig):
    fleet = rig({})
    fleet.fleet.report("mav1", 1, boot=10**13 - 1)
    with pytest.raises(ConflictError, match="another bridge"):
        fleet.fly(1)


def test_a_bridge_that_is_refused_still_switches_off_and_names_what_it_could_not(rig):
    fleet, told = rig({}), []
    fleet.force(mav1=1, mav2=1)
    assert fleet.fly(4) == [1, 1]
    fleet.autopilots[2].faults = Faults(refusals=1)
    fleet.registry.tell = lambda _, text: told.append(text)
    clock_s = itertools.chain([0], itertools.count(fleet.now_s, 0.5))

    class Refused(Gateway):
        async def open(self, *, stepped):
            self.fleet = fleet.gateway.fleet

    gateway = Refused(fleet.connection, "deleted-meanwhile", fleet.registry, None)
    with pytest.raises(NotFoundError):
        fleet.run(
            run_live(fleet.receive, fleet.registry, gateway, asyncio.Event(), monotonic=clock_s.__next__)
        )
    assert [autopilot.level for autopilot in fleet.autopilots.values()] == [0, 1]
    assert [text for text in told if "never confirmed" in text] == [
        "mav2: never confirmed off, so it may still be sensing"
    ]


def test_a_new_bridge_waits_out_a_higher_boot_that_one_drone_left(rig):
    fleet = rig({})
    fleet.force(mav1=1, mav2=1)
    fleet.fleet.report("mav2", 1, boot=10**13 - 1)
    fleet.start_bridge()
    assert fleet.fly(10) == [1, 1]
    assert [text for text in fleet.told if "holds its id" in text] == [
        "mav2: another process holds its id, so it is off until that falls silent"
    ]


def test_a_new_bridge_gives_up_on_an_id_that_stays_anothers(rig):
    fleet = rig({})
    fleet.start_bridge()

    def fly_beside_the_other():
        for seq in range(10):
            fleet.fleet.report("mav2", seq, boot=10**13 - 1)
            fleet.fly(1)

    with pytest.raises(ConflictError, match="another bridge"):
        fly_beside_the_other()


def test_an_absurd_claim_that_was_left_on_does_not_keep_the_bridges_aircraft_off(rig):
    fleet = rig({"max_active": 2})
    fleet.fleet.report("old", 1, switched=True, lost=True, level=3, unit_power_w=10_000)
    fleet.start_bridge()
    fleet.force(mav1=3, mav2=0)
    assert fleet.fly(8) == [3, 0]


def test_a_payload_found_on_and_then_lost_keeps_its_power_from_drones_outside_the_bridge(rig):
    fleet = rig({"max_active": 3, "max_power_w": 40})
    fleet.force(mav1=0, mav2=0)
    fleet.deaf.add(1)
    fleet.start_bridge()
    fleet.fly(2)
    fleet.unheard.add(1)
    fleet.fly(5)
    schedule = fleet.fleet.step()
    assert (schedule["max_active"], schedule["max_power_w"]) == (2, 10)


def test_an_aircraft_that_the_service_refuses_does_not_stop_the_others(rig):
    fleet = rig({})
    fleet.force(mav1=1)
    fleet.fleet.ok("DELETE", "/drones/mav2")
    for batch in (range(1, 1_000), range(1_000, MAX_DRONES)):
        fleet.fleet.ok(
            "POST", "/reports", {"reports": [{"drone": f"d{n}", "boot": 1, "seq": 1} for n in batch]}
        )
    assert fleet.fly(4) == [1, 0]
    assert len([text for text in fleet.told if text.startswith("mav2: the service refused")]) == 1
