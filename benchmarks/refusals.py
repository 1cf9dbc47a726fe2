"""How fast, and in how much memory, the service refuses. It needs wrk and redis-server.

Usage: python benchmarks/refusals.py
"""

import json
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from serving import Served, served

REPORT = {"boot": 1, "seq": 1}
DRONES = "/v1/fleets/f/drones"
BAD_BODIES = {
    "50 MB": b" " * 50_000_000,
    "nested a million deep": b"[" * 1_000_000,
    "150,000 unknown keys": json.dumps(dict.fromkeys(range(150_000), 0)).encode(),
    "490,000 empty sites": json.dumps({"sites": [{}] * 490_000}).encode(),
}


def report_s(live: Served, drone: int, status: int) -> float:
    response = live.http.post(f"{DRONES}/d{drone}/reports", json=REPORT | {"seq": time.time_ns() // 10**6})
    assert response.status_code == status, response.text
    return response.elapsed.total_seconds()


def bad_bodies(live: Served) -> None:
    cases = [(name, "/v1/plan", body) for name, body in BAD_BODIES.items()]
    for name, path, body in [
        ("a cloud of 7 MB with no pose", f"{DRONES}/d/clouds", bytes(7_000_000)),
        *cases,
    ]:
        sizes_mb = [live.service.memory_info().rss / 1e6]
        for _ in range(20):
            response = live.http.post(path, content=body, headers={"Content-Type": "application/json"})
            assert response.status_code in (413, 422), response.text
            sizes_mb.append(live.service.memory_info().rss / 1e6)
            time.sleep(0.6)  # Under the rate limit, so that each is really read.
        took = f"{response.status_code} in {response.elapsed.total_seconds() * 1000:.0f} ms"
        print(f"{name}: {took}; MB before, after 1 and after 20: {np.round(sizes_mb)[[0, 1, -1]]}")


def noisy_drone(live: Served) -> None:
    def others_ms() -> np.ndarray:
        return (1000 * np.percentile([report_s(live, drone, 200) for drone in range(300)], [50, 99])).round(1)

    quiet, token = others_ms(), live.token("drone", fleet="f", drone="loud")
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        print(f"wrk.method, wrk.body = 'POST', '{json.dumps(REPORT)}'", file=script, flush=True)
        headers = ["-H", f"Authorization: Bearer {token}", "-H", "Content-Type: application/json"]
        url = f"http://127.0.0.1:{live.port}{DRONES}/loud/reports"
        command = ["wrk", "-t1", "-c64", "-d10", "-s", script.name, *headers, url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as flood:
            time.sleep(1)
            loud = others_ms()
            rate = re.search(r"Requests/sec: +(\d+)", flood.communicate()[0])[1]
    print(f"others' reports, p50 and p99 in ms: {quiet}; beside one drone sending {rate} a second: {loud}")


def store_away(live: Served) -> None:
    for name, begin, end in (
        (
            "full",
            lambda: live.redis.config_set("maxmemory", 1),
            lambda: live.redis.config_set("maxmemory", 0),
        ),
        ("frozen", live.store.suspend, live.store.resume),
        ("killed", live.store.kill, lambda: None),
    ):
        begin()
        with ThreadPoolExecutor(50) as threads:
            slowest_s = max(threads.map(lambda drone: report_s(live, drone, 503), range(200)))
        end()
        print(f"Redis {name}: the slowest of 200 reports, 50 at a time, got 503 in {slowest_s:.2f} s")


if __name__ == "__main__":
    with served() as running:
        running.call("PUT", "/v1/fleets/f", {"sites": [{"id": "s", "lat": 0, "lon": 0}]})
        for trial in (noisy_drone, store_away, bad_bodies):
            trial(running)
