"""A worker's CPU over the same stepped flight, with frames dropped and with none. It needs redis-server.

Usage: python benchmarks/frame_dropping.py [DETECTOR.onnx FOLDER_OF_PICTURES]
"""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import psutil
from serving import TOKEN, Served, cpu_s, served

from cgrdqn.model.settings import WeatherName
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import FIRST_TEST_SEED, World
from cgrdqn_drones.centre import Service
from cgrdqn_drones.fleet import SimulatedFleet
from cgrdqn_drones.raw import RawFrames

SLOTS = 6
KEEP_ALL = {"min_frame_confidence": 0, "min_frame_gain": 0}


def flight(live: Served, worker: psutil.Process, weather: WeatherName, raw: RawFrames, drop: bool) -> float:
    name, began_s = f"{weather}-{drop}", []

    def on_slot(_: object) -> None:
        if not began_s:  # No drone has sensed before this.
            path = f"/v1/fleets/{name}"
            live.call(
                "PUT", path, live.call("GET", path)["spec"] | ({} if drop else {"perception": KEEP_ALL})
            )
            began_s.append(cpu_s(worker))

    world = World(load_scenario("district").under(weather, 0.1), FIRST_TEST_SEED)
    fleet = SimulatedFleet(
        world, Service(f"http://127.0.0.1:{live.port}", TOKEN, name), "cgr-dqn", on_slot, raw
    )
    asyncio.run(fleet.run(SLOTS, stepped=True))
    used_s = cpu_s(worker) - began_s[0]
    print(f"{weather}, {'dropping' if drop else 'keeping all'}: {used_s:.1f} s, {fleet.summary().frames}")
    return used_s


def main(detector: str | None = None, folder: str | None = None) -> None:
    command = [sys.executable, "-m", "cgrdqn_cli", "worker", *(["--detector", detector] if detector else [])]
    raw = RawFrames(clouds=True, folder=Path(folder) if folder else None)
    with (
        served() as live,
        subprocess.Popen(command, env=os.environ | {"CGRDQN_REDIS_URL": live.redis_url}) as child,
    ):
        try:
            for weather in ("day", "fog"):
                kept_s, dropped_s = (
                    flight(live, psutil.Process(child.pid), weather, raw, d) for d in (False, True)
                )
                print(f"{weather}: dropping saves {1 - dropped_s / kept_s:.0%} of the worker's CPU")
        finally:
            child.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
