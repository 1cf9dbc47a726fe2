"""Redis memory for each drone and hour of history, from a stepped run of `district` on a private server.

Usage: python benchmarks/store_memory.py
"""

import asyncio
import tempfile
from pathlib import Path

import redis

from cgrdqn.protocol.views import ConsoleSettings
from cgrdqn.scheduling.policy import SHIPPED
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import FIRST_TEST_SEED, World
from cgrdqn_cli.run.background import background_service
from cgrdqn_drones.centre import Service
from cgrdqn_drones.fleet import SimulatedFleet
from cgrdqn_service.server import listen
from cgrdqn_service.store.private import private_server

SLOTS = 200


def main() -> None:
    world = World(load_scenario("district"), FIRST_TEST_SEED)
    with (
        tempfile.TemporaryDirectory() as folder,
        private_server("redis-server", Path(folder)) as redis_url,
        listen("127.0.0.1", 0) as listener,
        background_service(listener, redis_url, SHIPPED, "benchmark", ConsoleSettings()) as url,
        redis.Redis.from_url(redis_url) as store,
    ):
        asyncio.run(SimulatedFleet(world, Service(url, "benchmark", "f"), "cgr-dqn").run(SLOTS, stepped=True))
        used = sum(store.memory_usage(key, samples=0) for key in store.scan_iter())
    drone_hours = len(world.levels) * SLOTS * world.scenario.slot_s / 3600
    print(f"{used / drone_hours / 1e6:.2f} MB for each drone and hour")


if __name__ == "__main__":
    main()
