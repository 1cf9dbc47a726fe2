"""The command, real sockets and a real service."""

import json
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest

from cgrdqn.bridge import wiring
from cgrdqn.errors import InputError
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import World
from cgrdqn_cli.run import bridge
from cgrdqn_drones.autopilot import Faults, Parameters
from cgrdqn_drones.mavlink_fleet import MavlinkFleet, loopback_address
from cgrdqn_drones.specs import fleet_spec
from support.needs import real_data
from support.running import CGRDQN, TOKEN, FleetClient, environment, levels, process, until


def free_udp_address():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def world(tmp_path, sites, drones, max_active):
    (path := tmp_path / "scenario.toml").write_text(
        f"format = 1\nslot_s = 1\n[limits]\nmax_active = {max_active}\n[airframe]\nbattery_pct = [80, 100]\n"
        f"[grid]\nsites = {sites}\ndrones = {drones}\n"
    )
    return World(load_scenario(str(path)), seed=1)


@contextmanager
def bridged(service, fleet_id, scenario, faults, *options, token=TOKEN, parameters=None):
    """The simulated aircraft, and a function that stops the bridge and gives its summary."""
    address, done = free_udp_address(), threading.Event()
    simulated = MavlinkFleet(scenario, address, faults, parameters)
    flying = threading.Thread(target=simulated.run, args=(lambda _: done.is_set(),))
    command = [*CGRDQN, "bridge", "--connect", f"udp:{address}", "--url", service.url, "--fleet", fleet_id]
    settings = {"env": environment(CGRDQN_TOKEN=token), "stdout": subprocess.PIPE}
    with process([*command, "--json", *options], **settings) as child:

        def stop():
            child.send_signal(signal.SIGTERM)
            summary = json.loads(child.communicate(timeout=60)[0])
            assert child.returncode == 0
            return summary

        flying.start()
        try:
            yield simulated, stop
        finally:
            done.set()
            flying.join()


def test_a_real_flight_replays_into_the_service(service):
    options = "--fleet", "real-flight", "--create", "--slot-s", 20, "--json"
    run = service.cli(
        "bridge", "--connect", real_data("mavlink-tlog-dronekit/flight.tlog"), "--url", service.url, *options
    )
    assert run.returncode == 0, run.stderr
    summary, fleet = json.loads(run.stdout), FleetClient(service.http, "real-flight")
    [drone], [site] = summary["drones"], fleet.get()["spec"]["sites"]
    for place in (drone, site):
        assert (place["lat"], place["lon"]) == pytest.approx((-35.362, 149.165), abs=0.003)
    samples = fleet.pages(f"/drones/{drone['id']}/load", "samples")[::-1]
    charges = [sample["battery_pct"] for sample in samples]
    assert (charges[0], charges[-1], drone["battery_pct"]) == (99, 20, 20)
    assert drone["reboots"] == 1  # On the ground, and its gauge starts again from 99.
    assert charges[15:] == sorted(charges[15:], reverse=True)
    assert len(samples) == drone["reports"]
    assert {sample["load"] for sample in samples} == {None}
    assert summary["corrupt_fragments"] > 1_000
    assert summary["not_drones"] == ["gcs 255/0"]
    assert 0 < summary["scheduled_wh"] < summary["always_on_wh"]


@pytest.mark.patient
def test_shadow_mode_sends_no_byte(service, tmp_path):
    fleet, options = FleetClient(service.http, "shadow"), ("--create", "--slot-s", "0.5")
    scenario, streaming = world(tmp_path, 1, 2, 2), Parameters(streams=True)
    with bridged(service, fleet.id, scenario, Faults(), *options, parameters=streaming) as (simulated, stop):

        def slots_on():
            found = fleet.call("GET", "/schedules", limit=50).json().get("schedules", [])
            return sum(any(levels(schedule).values()) for schedule in found)

        until(lambda: slots_on() >= 5)
        summary = stop()
    assert simulated.bytes_received == 0
    assert len(fleet.get()["spec"]["sites"]) == 2
    assert summary["scheduled_wh"] > 0


@pytest.mark.patient
@pytest.mark.trial
def test_fifty_aircraft_on_a_bad_link_follow_the_schedule_and_never_pass_k(service, tmp_path):
    scenario, max_active = world(tmp_path, 16, 50, 8), 8
    spec = fleet_spec(scenario, "myopic", stepped=False).model_dump(mode="json", exclude={"drones"})
    fleet, faults = service.new_fleet(**spec), Faults(loss=0.15, refusals=0.1)
    token = service.issue("gateway", fleet=fleet.id)["token"]
    px4 = ",".join(map(str, range(2, 51, 2)))
    options = "--send", "--profile", f"{px4}=px4-trigger-interval", "--system-id", "255"
    enforcing = Parameters(only_system=255)
    with bridged(service, fleet.id, scenario, faults, *options, token=token, parameters=enforcing) as (
        simulated,
        stop,
    ):

        def schedule():
            found = fleet.call("GET", "/schedule")
            told = levels(found.json()) if found.is_success else {}
            return found.json().get("slot"), [told.get(f"mav{system}", 0) for system in range(1, 51)]

        def followed():
            """The true levels of all 50 aircraft are a schedule that uses every place."""
            time.sleep(0.1)
            told = schedule()[1]
            return sum(map(bool, told)) == max_active and told == simulated.levels

        until(followed)
        # One will not stop, and the schedule gives its place to another: only the bridge can hold K now.
        stuck = max(simulated.autopilots, key=lambda autopilot: autopilot.level)
        stuck.faults = Faults(refusals=1)
        assert fleet.override("drone", drone=f"mav{stuck.system}", level=0).is_success
        rebooting = sorted(set(simulated.autopilots) - {stuck}, key=lambda autopilot: -autopilot.level)
        for autopilot in (*rebooting[:3], *rebooting[-3:]):
            autopilot.reboot(simulated.flown_s)
        overbooked = set()

        def overbooked_for_three_slots():
            time.sleep(0.2)
            slot, told = schedule()
            if sum(map(bool, told)) == max_active and not told[stuck.system - 1]:
                overbooked.add(slot)
            return len(overbooked) >= 3

        until(overbooked_for_three_slots)
        stuck.faults = faults
        until(followed)
        summary = stop()
    assert simulated.peak_active == max_active
    assert not any(simulated.levels)
    assert sum(drone["reboots"] for drone in summary["drones"]) == 6
    assert stuck.refused
    assert simulated.datagrams_lost


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"connect": ["a.tlog"], "send": True}, "a log cannot be sent to"),
        ({"only": "3"}, "needs --send"),
        ({"only": "0", "send": True}, "from 1 to 255"),
        ({"only": "", "send": True}, "from 1 to 255"),
        ({"profile": ["2=relay-lidar"], "send": True}, "--allow-relay 0"),
        ({"name": ["1=mav2"]}, "the same id"),
        ({"max_active": 3}, "need --create"),
    ],
)
def test_options_that_make_no_sense_stop_it_before_anything_is_opened(monkeypatch, options, cause):
    monkeypatch.setattr(wiring, "run_bridge", None)
    with pytest.raises(InputError, match=cause):
        bridge.bridge(**{"connect": ["udp:127.0.0.1:0"], "fleet": "f", "url": ""} | options)


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(bridge, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install '\.\[mavlink\]'"):
        bridge.bridge(["a.tlog"], "f", url="")


@pytest.mark.parametrize("address", ["192.0.2.1:14550", "example.org:14550", "127.0.0.1", "127.0.0.1:0"])
def test_simulated_aircraft_stay_on_loopback(address):
    with pytest.raises(InputError, match="loopback"):
        loopback_address(address)
