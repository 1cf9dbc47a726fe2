"""The same 600 drones and 150 sites, as one live fleet and as 100 fleets of 6. It needs redis-server.

Each arrangement gets a new service and Redis, and 2 s slots. Every drone reports when it is told to, runs the
level that it was leased, and records on board. The processor time is user and system time of the whole
process, so the service's includes answering the reports. It is counted over whole slots, after a warm-up.
A service with no fleet is measured first, since its idle time is part of both sides of the ratio.
"""

import argparse
import asyncio
import itertools
import json
import re
import shlex
import time
from collections import Counter

import numpy as np
import uvloop
from serving import Served, cpu_s, served

from cgrdqn.model.geodesy import displace
from cgrdqn.world.placement import within_disc

GROUPS, GROUP_DRONES, SLOT_S, WARM_UP_SLOTS = 100, 6, 2, 5


def group(number: int) -> tuple[list[dict], list[dict]]:
    """Return one or two sites 150 m apart, and six drones within 60 m of them. Groups are 1 km apart."""
    count, rng = 1 + number % 2, np.random.default_rng(number)
    offsets_m = 1_000.0 * np.array(divmod(number, 10)) + np.outer(np.arange(count), [0, 150])
    sites = displace(np.tile([52.0, 13.0], (count, 1)), offsets_m)
    drones = displace(sites[np.arange(GROUP_DRONES) % count], within_disc(60, GROUP_DRONES, rng))
    return (
        [{"id": f"s{number}-{n}", "lat": lat, "lon": lon} for n, (lat, lon) in enumerate(sites)],
        [{"drone": f"d{number}-{n}", "lat": lat, "lon": lon} for n, (lat, lon) in enumerate(drones)],
    )


async def fly(live: Served, path: str, token: str, drones: list[dict], seen: Counter[str]) -> None:
    """Report for these drones over one connection: in a batch, unless `path` is one drone's."""
    reader, writer = await asyncio.open_connection("127.0.0.1", live.port)
    is_batch, rng = "/drones/" not in path, np.random.default_rng(list(path.encode()))
    leases: dict[tuple[int, int], int] = {}
    try:
        for seq in itertools.count(1):
            slot, loads = int(time.time() / SLOT_S), rng.uniform(0.1, 0.3, len(drones)).tolist()
            reports = [
                drone | {"boot": 1, "seq": seq, "load": loads[n], "level": leases.get((slot, n), 0)}
                for n, drone in enumerate(drones)
            ]
            content = json.dumps({"reports": reports} if is_batch else reports[0])
            writer.write(
                f"POST {path}/reports HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {token}\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            body = json.loads(await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1])))
            if not head.startswith(b"HTTP/1.1 200"):
                seen["refused"] += 1
                await asyncio.sleep(SLOT_S)
                continue
            replies = body["replies"] if is_batch else [body]
            for n, reply in enumerate(replies):
                leases |= {(lease["slot"], n): lease["level"] for lease in reply["leases"]}
            seen.update(reports=len(reports), on=sum(report["level"] > 0 for report in reports))
            await asyncio.sleep(replies[0]["next_report_in_ms"] / 1000)
    finally:
        writer.close()


async def cpu_before(live: Served, slot: int) -> np.ndarray:
    """Wait until just before `slot` begins, and return the service's and Redis's processor time so far."""
    await asyncio.sleep(slot * SLOT_S - 0.1 - time.time())
    return np.array([cpu_s(live.service), cpu_s(live.store)])


async def measure(live: Served, fleets: int, batched: bool, slots: int) -> np.ndarray:
    """Print one arrangement's figures, and return the service's and Redis's seconds for each slot."""
    groups, flights, seen = list(map(group, range(GROUPS))), [], Counter[str]()
    for number in range(fleets):
        fleet, own = f"f{number}", groups[number::fleets]
        sites, drones = ([each for part in own for each in part[kind]] for kind in (0, 1))
        path = f"/v1/fleets/{fleet}"
        live.call("PUT", path, {"sites": sites, "limits": {"max_active": len(drones) // 2}})
        live.call("PUT", f"{path}/weather", {"sun_elevation_deg": 45})
        if batched:
            flights.append((path, live.token("gateway", fleet=fleet), drones))
            continue
        for drone in map(dict, drones):
            name = drone.pop("drone")
            flights.append((f"{path}/drones/{name}", live.token("drone", fleet=fleet, drone=name), [drone]))
    tasks = [asyncio.create_task(fly(live, *flight, seen)) for flight in flights]

    first_slot = int(time.time() / SLOT_S) + 1 + WARM_UP_SLOTS
    await cpu_before(live, first_slot - 1)
    before = await asyncio.to_thread(live.metrics)  # Outside the timed slots, as a scrape grows with fleets.
    began_s = await cpu_before(live, first_slot)
    seen.clear()
    spent_s = (await cpu_before(live, first_slot + slots) - began_s) / slots
    traffic = f"{seen['reports'] / slots:.0f} reports a slot, {seen['on'] / max(1, seen['reports']):.0%} on"
    counts = await asyncio.to_thread(live.metrics)
    assert not any(task.done() for task in tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)

    decided, late, missed, fallbacks = (
        counts[name] - before[name]
        for name in map("cgrdqn_fleet_{}_total".format, ("slots", "late_slots", "missed_slots", "fallbacks"))
    )
    print(
        f"{fleets:3} fleets: service {spent_s[0] * 1000:.0f} ms a slot, "
        f"Redis {spent_s[1] * 1000:.0f} ms; {decided:.0f} slots, {late:.0f} late, {missed:.0f} missed, "
        f"{fallbacks:.0f} fallbacks; {traffic}, {seen['refused']} refused, "
        f"{counts['cgrdqn_fleet_faulty_drones']:.0f} faulty",
        flush=True,
    )
    return spent_s


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--serve", type=shlex.split, help="the command to measure, such as 'cgrdqn serve'")
    parser.add_argument("--slots", type=int, default=10, help="how many slots to time")
    parser.add_argument("--reports", choices=("batched", "single"), help="only this way of reporting")
    options = parser.parse_args()

    def run(fleets: int, way: str) -> np.ndarray:
        with served(options.serve) if options.serve else served() as running:
            return uvloop.run(measure(running, fleets, way == "batched", options.slots))

    idle = run(0, "batched")
    for way in [options.reports] if options.reports else ["batched", "single"]:
        print(f"{way} reports", flush=True)
        one, many = run(1, way), run(GROUPS, way)
        print(
            f"ratio: service {many[0] / one[0]:.1f}, with Redis {many.sum() / one.sum():.1f}, "
            f"service less its idle time {(many[0] - idle[0]) / (one[0] - idle[0]):.1f}"
        )
