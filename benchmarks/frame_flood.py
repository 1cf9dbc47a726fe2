"""Whether a flood of large frames through the service's own Redis costs a live fleet any slot.

It needs redis-server. A real worker runs beside it. Usage: python benchmarks/frame_flood.py
"""

import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from serving import Served, served

DRONES, SECONDS = 20, 20
POSE = {"lat": 0, "lon": 0, "height_m": 2, "boot": 1}


def flood(live: Served, megabytes: float) -> None:
    fleet = f"/v1/fleets/f{megabytes}"
    live.call("PUT", fleet, {"sites": [{"id": "s", "lat": 0, "lon": 0}], "slot_s": 1})
    points = np.random.default_rng(0).uniform(
        [-40, -40, -2, 0], [40, 40, -1.9, 1], (int(megabytes * 62_500), 4)
    )
    cloud, statuses = points.astype("<f4").tobytes(), Counter[int]()
    time.sleep(3)

    def send(drone: int) -> None:
        seq, end_s = 0, time.monotonic() + SECONDS
        while (began_s := time.monotonic()) < end_s:
            url, seq = f"{fleet}/drones/d{drone}/clouds", seq + 1
            statuses[live.http.post(url, params=POSE | {"seq": seq}, content=cloud).status_code] += 1
            time.sleep(max(0, began_s + 1 - time.monotonic()))

    with ThreadPoolExecutor(DRONES) as threads:
        list(threads.map(send, range(DRONES)))
    time.sleep(2)
    total = live.call("GET", f"{fleet}/totals")["total"]
    print(f"{megabytes} MB: {total['missed_slots']} slots missed, {total['slots']} not; {dict(statuses)}")


if __name__ == "__main__":
    with served() as running:
        settings = os.environ | {"CGRDQN_REDIS_URL": running.redis_url}
        with subprocess.Popen([sys.executable, "-m", "cgrdqn_cli", "worker"], env=settings) as worker:
            try:
                for size in (7.8, 1.9):
                    flood(running, size)
            finally:
                worker.terminate()
