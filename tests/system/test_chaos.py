"""Real agents fly against three replicas while everything that can fail does.

`make trials` gives it one round of each fault. `make chaos` gives it 1,000 slots, and prints what happened.
"""

import asyncio
import itertools
import json
import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress
from functools import partial

import httpx
import pytest

from cgrdqn.agent import Agent, DroneState
from cgrdqn.client.http import direct_transport
from support.running import DURABLE, bearer, levels, private_redis, replica_processes

SLOTS = int(os.environ.get("CHAOS_SLOTS", 60))
SLOT_S, K = 0.5, 3
SITES = [{"id": f"s{n}", "lat": 52 + n / 100, "lon": 13} for n in range(4)]
DRONES = [f"d{n}" for n in range(8)]


def slot_now():
    return int(time.time() / SLOT_S)


class Network(httpx.AsyncBaseTransport):
    """Sends each request to any replica, and loses, delays or repeats it. It notes every answer given."""

    def __init__(self, replicas, rng, counts):
        self._ports, self._rng, self._counts = [httpx.URL(r.url).port for r in replicas], rng, counts
        self.inner, self.in_flight, self.answers = direct_transport(), set(), []

    async def handle_async_request(self, request):
        fate = self._rng.choices(["sent", "lost", "reply lost", "delayed", "repeated"], [70, 8, 8, 7, 7])[0]
        self._counts[f"requests {fate}"] += 1
        late_s = self._rng.uniform(0, 3 * SLOT_S)
        if fate == "repeated":
            self._send(request, late_s)
        delivery = None if fate == "lost" else self._send(request, late_s * (fate == "delayed"))
        with suppress(TimeoutError):
            async with asyncio.timeout(request.extensions["timeout"]["read"]):
                if not delivery or fate == "reply lost":
                    await asyncio.Future()
                if response := await asyncio.shield(delivery):
                    return response
        raise httpx.ReadTimeout("no answer", request=request)

    def _send(self, request, delay_s):
        async def deliver():
            await asyncio.sleep(delay_s)
            url = request.url.copy_with(port=self._rng.choice(self._ports))
            copy = httpx.Request(request.method, url, headers=request.headers, content=request.content)
            with suppress(httpx.TransportError):
                response = await self.inner.handle_async_request(copy)
                await response.aread()
                self.answers.append((copy, response))
                return response

        task = asyncio.create_task(deliver())
        self.in_flight.add(task)
        task.add_done_callback(self.in_flight.discard)
        return task


class Trial:
    def __init__(self, store, replicas):
        self.store, self.replicas, self.rng, self.counts = store, replicas, random.Random(1), Counter()
        self.fleet = replicas[0].new_fleet(
            stepped=False, slot_s=SLOT_S, sites=SITES, limits={"max_active": K}
        )
        self.network = Network(replicas, self.rng, self.counts)
        self.tokens = {d: replicas[0].issue("drone", fleet=self.fleet.id, drone=d)["token"] for d in DRONES}
        self.operator = replicas[0].issue("operator")["token"]
        self.agents, self.switched, self.peak_on, self.store_back_in = {}, {}, 0, []

    async def run(self):
        last_slot = slot_now() + SLOTS
        async with asyncio.TaskGroup() as group:
            actors = [group.create_task(self.fly(drone)) for drone in DRONES] + [
                group.create_task(self.steer())
            ]
            faults = [self.kill_replicas, self.kill_store, self.pause_replicas, self.freeze_store]
            for turn, fault in enumerate(itertools.cycle(faults)):
                await asyncio.sleep(8 * SLOT_S)
                if turn >= len(faults) and slot_now() >= last_slot:
                    break
                await fault()
                self.counts[fault.__name__.replace("_", " ")] += 1
            for actor in actors:
                actor.cancel()
        await asyncio.gather(*self.network.in_flight)
        await self.network.inner.aclose()

    async def fly(self, drone):
        """It hops between sites, so that the schedule keeps changing. Its load numbers its reports."""
        number = itertools.count(1)

        def read_state():
            return DroneState(lat=self.rng.choice(SITES)["lat"], lon=13, load=next(number) / 1e6)

        while True:
            error_s = self.rng.choice([-1.8e9, 0, 86_400, 4e9])
            connect = partial(Agent, self.replicas[0].url, self.fleet.id, drone, self.tokens[drone])
            agent = connect(transport=self.network, clock=lambda error_s=error_s: time.monotonic() + error_s)
            self.agents[drone] = agent
            with suppress(TimeoutError):
                async with agent, asyncio.timeout(self.rng.uniform(10, 50) * SLOT_S):
                    await agent.run(read_state, partial(self.switch, drone))
            self.counts["drone reboots"] += 1

    def switch(self, drone, level):
        # All share one event loop, so a drone whose lease has ended may not have had its turn yet.
        self.switched[drone] = level
        self.peak_on = max(
            self.peak_on, sum(bool(on and self.agents[d].level) for d, on in self.switched.items())
        )

    async def steer(self):
        url = f"{self.replicas[0].url}/v1/fleets/{self.fleet.id}/overrides"
        async with httpx.AsyncClient(
            transport=self.network, headers=bearer(self.operator), timeout=1
        ) as http:
            for number in itertools.count():
                change = {"kind": "drone", "drone": self.rng.choice(DRONES), "level": self.rng.randrange(3)}
                with suppress(httpx.TransportError):
                    await http.post(
                        url, json={"id": str(number), "change": change, "reason": "r", "expires_in_s": 2}
                    )
                await asyncio.sleep(2 * SLOT_S)

    async def absence(self):
        await asyncio.sleep(self.rng.uniform(0.2, 6) * SLOT_S)

    async def kill_replicas(self):
        victims = self.rng.sample(self.replicas, self.rng.choice([1, 2]))
        for replica in victims:
            replica.kill()
            replica.start()
        for replica in victims:
            await asyncio.to_thread(replica.await_ready)

    async def pause_replicas(self):
        victims = self.rng.sample(self.replicas, self.rng.choice([1, 2, 3]))
        await self.freeze([replica.process for replica in victims])

    async def kill_store(self):
        self.store.kill()
        await self.absence()
        await asyncio.to_thread(self.store.start)
        self.store_back_in.append(slot_now())

    async def freeze_store(self):
        await self.freeze([self.store.process])
        self.store_back_in.append(slot_now())

    async def freeze(self, processes):
        for process in processes:
            process.send_signal(signal.SIGSTOP)
        await self.absence()
        for process in processes:
            process.send_signal(signal.SIGCONT)

    def answered(self, route):
        """Each request to this route that succeeded, its drone if it has one, and the reply."""
        return [
            (json.loads(request.content), request.url.path.split("/")[-2], response.json())
            for request, response in self.network.answers
            if request.url.path.endswith(route) and response.is_success
        ]


@pytest.mark.patient
@pytest.mark.timeout(120 + SLOTS)
@pytest.mark.trial
def test_nothing_acknowledged_is_lost_and_no_limit_is_broken(redis_server, tmp_path):
    with (
        private_redis(redis_server, tmp_path, *DURABLE) as store,
        replica_processes(store.url, tmp_path, 3) as replicas,
    ):
        trial = Trial(store, replicas)
        asyncio.run(trial.run())
        fleet = trial.fleet
        stored = fleet.pages("/schedules", "schedules")
        loads = {
            (d, s["slot"]): s["load"] for d in DRONES for s in fleet.pages(f"/drones/{d}/load", "samples")
        }
        logged = [
            e["detail"]["id"]
            for e in fleet.get("/audit", limit=1_000)["entries"]
            if e["action"] == "override_set"
        ]
    schedules = {schedule["slot"]: schedule for schedule in stored}
    reports, overrides = trial.answered("/reports"), [reply for *_, reply in trial.answered("/overrides")]
    leases = {
        (drone, lease["slot"], lease["level"]) for _, drone, reply in reports for lease in reply["leases"]
    }
    accepted = [
        (drone, reply["slot"], report["load"]) for report, drone, reply in reports if reply["accepted"]
    ]
    waits = [min(slot for slot in schedules if slot > back) - back for back in trial.store_back_in]
    span = max(schedules) - min(schedules) + 1
    figures = {
        "slots": span,
        "scheduled": len(schedules),
        "most on": trial.peak_on,
        "slots to recover": max(waits),
    }
    print(
        figures
        | {"reports": len(accepted), "leases": len(leases), "overrides": len(set(logged))}
        | trial.counts
    )

    assert len(stored) == len(schedules)
    assert leases <= {
        (drone, slot, level) for slot, s in schedules.items() for drone, level in levels(s).items()
    }
    assert trial.peak_on == K
    assert [report for report in accepted if loads.get(report[:2], 0) < report[2]] == []
    assert [o["id"] for o in overrides if logged.count(o["id"]) != 1] == []
    for override in overrides:
        in_force = {slot for slot, schedule in schedules.items() if override["id"] in schedule["overrides"]}
        assert in_force == schedules.keys() & range(override["from_slot"], override["until_slot"])
    assert max(waits) <= 4
    assert {response.status_code for _, response in trial.network.answers} <= {200, 404, 409, 503}
    assert all("Traceback" not in replica.log.read_text() for replica in replicas)
    assert min(len(accepted), len(leases)) > 2 * span
    assert len(overrides) > span / 15
    assert len(accepted) < len(reports)
