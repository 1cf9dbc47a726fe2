"""What real autopilots and their radios do, and what the service's totals then say."""

import asyncio
import itertools

import pytest

from cgrdqn.bridge.mavlink.commands import Allowed
from cgrdqn.bridge.mavlink.framing import mavlink
from cgrdqn.bridge.mavlink.profiles import load_profile
from cgrdqn.bridge.running import run_live
from cgrdqn.protocol.reports import DroneState
from cgrdqn_drones.autopilot import Faults, Parameters

ON_THE_GROUND = DroneState(battery_pct=20)
SLOT_WH = 10 * 2 / 3600
"""A slot at the unit power."""


def totals_over(fleet, fly):
    """What the totals gain in `fly`. They run two slots behind."""
    before = fleet.fleet.get("/totals")["total"]
    fly()
    after = fleet.fleet.get("/totals")["total"]
    gained = {name: after[name] - before[name] for name in ("sensing_wh", "always_on_wh", "slots")}
    accuracy = after["mean_accuracy"] * after["slots"] - before["mean_accuracy"] * before["slots"]
    return gained | {"accuracy": accuracy}


def told(fleet, words):
    return [text for text in fleet.told if words in text]


def test_streams_are_asked_for_once_and_a_running_camera_is_not_started_again(rig):
    fleet = rig({})
    fleet.force(mav1=2, mav2=0)
    assert fleet.fly(4) == [2, 0]
    asked = {m.param1 for m in fleet.sent if m.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL}
    assert asked == {1, 24, 33, 245, 262}
    fleet.sent.clear()
    assert fleet.fly(6) == [2, 0]
    assert (fleet.sent, told(fleet, "stream")) == ([], [])


def test_shadow_mode_says_what_to_set(rig):
    fleet = rig({}, commanded=[])
    fleet.fly(5)
    assert fleet.sent == []
    assert told(fleet, "mav1: no position is streamed. Set SR1_POSITION")
    assert told(fleet, "mav1: no battery state is streamed. Set SR1_EXT_STAT")


@pytest.mark.parametrize(("system", "level"), [(1, 0), (1, 1), (2, 0)])
def test_a_camera_that_the_pilot_starts_is_brought_back_to_the_schedule(rig, system, level):
    fleet = rig({})
    fleet.force(**{f"mav{system}": level})
    fleet.fly(4)
    fleet.autopilots[system].payloads.capture(0.67)
    assert fleet.fly(2)[system - 1] == level


def test_a_camera_that_accepts_its_off_but_runs_on_keeps_its_place(rig):
    fleet = rig({"max_active": 1})
    fleet.force(mav1=0, mav2=0)
    fleet.fly(2)
    fleet.autopilots[1].payloads.stop = lambda: None
    fleet.autopilots[1].payloads.capture(1)
    fleet.fly(2)
    fleet.force(mav2=1)
    assert [fleet.fly(1) for _ in range(6)] == [[2, 0]] * 6
    assert told(fleet, "mav1: accepts commands, but")


def test_a_failsafe_landing_switches_the_camera_off(rig):
    fleet = rig({})
    fleet.force(mav1=3, mav2=0)
    fleet.autopilots[1].in_failsafe = True
    assert fleet.fly(4) == [3, 0]
    fleet.state = ON_THE_GROUND
    assert fleet.fly(1) == [0, 0]


def test_a_camera_that_refuses_everything_meets_nothing_and_saves_nothing(rig):
    fleet = rig({})
    for autopilot in fleet.autopilots.values():
        autopilot.faults = Faults(refusals=1)
    fleet.start_bridge()
    fleet.fly(5)
    gained = totals_over(fleet, lambda: fleet.fly(4))
    assert gained == pytest.approx(
        {"sensing_wh": 24 * SLOT_WH, "always_on_wh": 24 * SLOT_WH, "slots": 4, "accuracy": 0}
    )


def test_a_camera_that_is_not_set_up_meets_nothing_and_its_parameters_are_named(rig):
    fleet = rig({}, parameters=Parameters(payload=False))
    fleet.force(mav1=3, mav2=0)
    fleet.fly(6)
    assert fleet.fleet.get("/totals")["total"]["mean_accuracy"] == 0
    assert told(fleet, "mav1: A servo camera needs CAM1_TYPE 1")


@pytest.mark.parametrize("level", [1, 3])
def test_a_relay_that_is_on_throughout_saves_nothing_at_any_level(rig, level):
    fleet = rig({}, profiles={1: load_profile("relay-lidar", {0})})
    fleet.force(mav1=level, mav2=0)
    fleet.unheard.add(2)
    fleet.fly(8)
    gained = totals_over(fleet, lambda: fleet.fly(4))
    assert (gained["sensing_wh"], gained["always_on_wh"]) == pytest.approx((4 * SLOT_WH, 4 * SLOT_WH))


def test_an_on_is_reported_without_waiting_for_the_next_slot(rig):
    fleet, stop, reported = rig({}), asyncio.Event(), []
    fleet.force(mav1=0, mav2=0)
    fleet.fly(2)
    payload = fleet.registry.by_system[1].payload

    async def report(clock, leaving=False):
        reported.append(fleet.registry.by_system[1].report(1, 1, clock()).level)
        if len(reported) == 1:
            payload.assume_on()
            fleet.deaf.add(1)
        else:
            payload.release()
            stop.set()
        return 3_600

    async def nothing(**_):
        pass

    fleet.gateway.open, fleet.gateway.report = nothing, report
    clock_s = itertools.chain([0], itertools.repeat(fleet.now_s))
    running = run_live(fleet.receive, fleet.registry, fleet.gateway, stop, monotonic=clock_s.__next__)
    fleet.run(asyncio.wait_for(running, 60))
    assert reported[:2] == [0, 3]


def test_what_a_killed_bridge_left_on_is_priced_until_it_is_released(rig):
    fleet = rig({})
    fleet.force(mav1=2, mav2=0)
    assert fleet.fly(4) == [2, 0]
    assert fleet.fly(1, service_up=False) == [2, 0]

    def step(slots):
        for _ in range(slots):
            fleet.fleet.step()

    step(7)
    gained = totals_over(fleet, lambda: step(3))
    assert gained == pytest.approx(
        {"sensing_wh": 6 * SLOT_WH, "always_on_wh": 9 * SLOT_WH, "slots": 3, "accuracy": 0}
    )
    assert fleet.fleet.override("release", drone="mav1").is_success
    step(4)
    assert totals_over(fleet, lambda: step(2))["sensing_wh"] == 0


@pytest.mark.parametrize("failure", ["unheard", "deaf"])
def test_one_drone_on_two_radios_is_switched_by_the_one_that_works(rig, failure):
    fleet = rig({"max_active": 1})
    fleet.autopilots["second radio"] = fleet.autopilots[1]
    fleet.force(mav1=3)
    assert fleet.fly(4) == [3, 0, 3]
    getattr(fleet, failure).add(1)
    fleet.force(mav1=0, mav2=1)
    assert fleet.fly(4) == [0, 1, 0]
    assert told(fleet, "second sender") + told(fleet, "lost") == []


def test_an_off_is_tried_on_a_radio_that_never_gave_a_position(rig):
    fleet = rig({"max_active": 1})
    fleet.autopilots["second radio"] = fleet.autopilots[1]
    fleet.autopilots[1]._is_streamed = lambda _, port: port == 1
    fleet.force(mav1=3)
    assert fleet.fly(4) == [3, 0, 3]
    fleet.unheard.add(1)
    assert fleet.fly(4) == [0, 0, 0]
    assert list(fleet.registry.limiter.maybe_on) == ["mav1"]


def test_an_autopilot_that_obeys_only_its_ground_station_needs_that_system_id(rig):
    fleet = rig({}, parameters=Parameters(streams=True, only_system=255))
    fleet.force(mav1=2, mav2=0)
    assert fleet.fly(4) == [0, 0]
    assert told(fleet, "--system-id")
    fleet.send_as(255)
    assert fleet.fly(3) == [2, 0]


def test_by_default_px4s_parameters_are_left_alone(rig):
    fleet = rig({}, profiles={})
    for level in (1, 0, 2):
        fleet.force(mav2=level)
        assert bool(fleet.fly(3)[1]) == bool(level)
    assert Allowed.DO_SET_CAM_TRIGG_INTERVAL not in {message.command for message in fleet.sent}
    assert fleet.autopilots[2].payloads.trig_interval_ms == 670
