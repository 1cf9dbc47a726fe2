"""A large live fleet against one replica and its Redis, all on this machine. It needs redis-server.

Each drone has its own token and connection, reports when it is told to, and uploads ten detections as often
as its level says. The client is a few lines on asyncio, since httpx would take more CPU than the service.

Usage: python benchmarks/live_fleet.py [DRONES MINUTES]
"""

import asyncio
import itertools
import json
import random
import re
import sys
import time
from collections import defaultdict

import numpy as np
import uvloop
from fleets import grid
from serving import Served, cpu_s, served

from cgrdqn.world.world import FIRST_TEST_SEED, World
from cgrdqn_drones import messages
from cgrdqn_drones.specs import fleet_spec

DRONES, MINUTES = map(int, sys.argv[1:] or (1_000, 10))
FLEET = "/v1/fleets/city"


class Flight:
    def __init__(self, live: Served) -> None:
        self.live, self.world = live, World(grid(DRONES, "rain"), FIRST_TEST_SEED)
        self.state = self.world.true_state()
        self.leases: dict[int, dict[int, int]] = defaultdict(dict)
        """By slot and drone, the levels that arrived before their slot began."""
        self.latency_s: dict[str, list[float]] = defaultdict(list)
        self.refusals = 0
        live.call("PUT", FLEET, fleet_spec(self.world, "cgr-dqn", stepped=False).model_dump())
        live.call("PUT", f"{FLEET}/weather", self.world.weather.model_dump())
        self.tokens = [
            live.token("drone", fleet="city", drone=name) for name in self.world.placement.drone_ids
        ]

    async def fly(self, index: int) -> None:
        await asyncio.sleep(random.uniform(0, 2))
        reader, writer = await asyncio.open_connection("127.0.0.1", self.live.port)
        drone, uploads = f"{FLEET}/drones/{self.world.placement.drone_ids[index]}", 0

        async def post(route: str, body: dict) -> dict:
            content, sent_s = json.dumps(body), time.perf_counter()
            writer.write(
                f"POST {drone}/{route} HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {self.tokens[index]}\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            self.latency_s[route].append(time.perf_counter() - sent_s)
            self.refusals += not head.startswith(b"HTTP/1.1 200")
            return json.loads(reply)

        for seq in itertools.count(1):
            state = messages.drone_state(self.state.drones, index).model_dump(exclude_none=True)
            level = self.leases[int(time.time() / 2)].get(index, 0)
            reply = await post(
                "reports", state | {"boot": 1, "seq": seq, "level": level, "uploads_sent": uploads}
            )
            next_s, level = time.monotonic() + reply.get("next_report_in_ms", 2_000) / 1000, 0
            for lease in reply.get("leases", []):
                if lease["starts_in_ms"] > 0:
                    level = self.leases[lease["slot"]][index] = lease["level"]
            place = {axis: state[axis] for axis in ("lat", "lon") if axis in state}
            for left in range(level if place else 0, 0, -1):
                await asyncio.sleep((next_s - time.monotonic()) * random.uniform(0.5, 1.5) / (left + 1))
                seen, uploads = [place | {"modality": "rgb", "confidence": 0.9}] * 10, uploads + 1
                await post("uploads", place | {"boot": 1, "seq": uploads, "detections": seen})
            await asyncio.sleep(next_s - time.monotonic())

    async def move_world(self) -> None:
        while True:
            await asyncio.sleep(2 - (time.time() - 0.8) % 2)
            held = self.leases[int(time.time() / 2)]
            self.state = self.world.run_slot(np.array([held.get(n, 0) for n in range(DRONES)])).state

    async def run(self) -> None:
        live = self.live
        tasks = [asyncio.create_task(job) for job in (*map(self.fly, range(DRONES)), self.move_world())]
        await asyncio.sleep(8)  # Until every drone has joined.
        self.latency_s.clear()
        first_slot, before, cpu_before = int(time.time() / 2) + 1, await self.metrics(), self.cpu_s()
        for minute in range(1, MINUTES + 1):
            await asyncio.sleep(60)
            memory = f"service {live.service.memory_info().rss / 1e6:.0f} MB"
            print(
                f"minute {minute:2}: {memory}, Redis {live.redis.info()['used_memory'] / 1e6:.0f} MB",
                flush=True,
            )
        slots, cpu = range(first_slot, int(time.time() / 2)), (self.cpu_s() - cpu_before) / (60 * MINUTES)
        counts = {name: value - before.get(name, 0) for name, value in (await self.metrics()).items()}
        assert not any(task.done() for task in tasks)

        print(f"{DRONES} drones, {len(slots)} slots; cores used: service {cpu[0]:.2f}, Redis {cpu[1]:.2f}")
        for name in ("missed_slots", "late_slots", "fallbacks"):
            print(f"{name}: {counts[f'cgrdqn_fleet_{name}_total']:.0f}")
        in_time = sum(len(self.leases[slot]) for slot in slots) / len(slots) / DRONES
        print(f"commands that arrived before their slot: {in_time:.4%}; refusals: {self.refusals}")
        for route, seconds in self.latency_s.items():
            p50, p99, most = np.percentile(seconds, [50, 99, 100]) * 1000
            print(f"{len(seconds):,} {route}: p50 {p50:.1f} ms, p99 {p99:.0f} ms, most {most:.0f} ms")
        decisions, bucket = counts["cgrdqn_decision_seconds_count"], "cgrdqn_decision_seconds_bucket"
        bounds = [
            name[len(bucket) :] for name, n in counts.items() if bucket in name and n >= 0.99 * decisions
        ]
        mean_s = counts["cgrdqn_decision_seconds_sum"] / decisions
        print(f"claim to commit: mean {mean_s:.3f} s, p99 under {bounds[0]} s")

    def cpu_s(self) -> np.ndarray:
        return np.array([cpu_s(self.live.service), cpu_s(self.live.store)])

    async def metrics(self) -> dict[str, float]:
        return await asyncio.to_thread(self.live.metrics)


if __name__ == "__main__":
    with served() as running:
        uvloop.run(Flight(running).run())
