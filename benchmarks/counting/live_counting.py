"""A live fleet whose drones upload only tracks, against one replica and its Redis. It needs redis-server.

Each site has one drone, and a crossroads that 1,800 cars an hour pass, sampled twice a second.

Usage: PYTHONPATH=benchmarks python benchmarks/counting/live_counting.py [SITES SECONDS WATCH_S]
"""

import math
import sys
import time

import numpy as np
from serving import cpu_s, served

SITES, SECONDS, WATCH_S = map(int, sys.argv[1:] or (250, 120, 4))
FLEET = "/v1/fleets/city"
HEADWAY_S, SPEED_M_S, REACH_M = 2, 10, 80
BACKLOG_S = 180
"""Sent first, so that every count has all its context to read."""


def place(site: int, at_m: complex) -> list[float]:
    lat, lon = 52 + site // 16 * 0.005, 13 + site % 16 * 0.008
    east_deg = at_m.imag / 111_270 / math.cos(math.radians(lat))
    return [round(lat + at_m.real / 111_270, 7), round(lon + east_deg, 7)]


def sent_watch(site: int, start_s: int, duration_s: int) -> dict:
    tracks, margin_s = [], REACH_M // SPEED_M_S
    for car in range((start_s - margin_s) // HEADWAY_S, (start_s + duration_s + margin_s) // HEADWAY_S):
        out_m = {
            step / 2: SPEED_M_S * (start_s + step / 2 - car * HEADWAY_S) for step in range(2 * duration_s)
        }
        points = [
            [s, *place(site, (m + 2j) * 1j ** (car % 4))] for s, m in out_m.items() if abs(m) <= REACH_M
        ]
        tracks += [{"id": car, "vehicle_class": "car", "points": points}] if points else []
    footprint = [place(site, REACH_M * (1 + 1j) * 1j**corner) for corner in range(4)]
    watch = {"duration_s": duration_s, "footprint": footprint, "tracks": tracks}
    return {"seq": start_s, "slot": start_s // 2, "into_slot_ms": start_s % 2 * 1000, "watch": watch}


with served() as live:
    sites = [dict(zip(("lat", "lon"), place(n, 0), strict=True), id=f"s{n}") for n in range(SITES)]
    live.call("PUT", FLEET, {"sites": sites})

    def send(site: int, starts_s: range) -> None:
        watches = [sent_watch(site, start_s, starts_s.step) for start_s in starts_s]
        live.call("POST", f"{FLEET}/drones/d{site}/tracks", {"boot": 1, "watches": watches})

    def unseen_s(site: int, first_s: int) -> float:
        """How long ago the newest watched second that the counts hold was."""
        flows = live.call("GET", f"{FLEET}/sites/s{site}/traffic?limit=1&since=2000-01-01T00:00:00Z")["flows"]
        return time.time() - first_s - sum(flow["watched_s"] for flow in flows)

    first_s = int(time.time()) - BACKLOG_S
    for site in range(SITES):
        live.call("POST", f"{FLEET}/drones/d{site}/reports", {"boot": 1, "seq": 1})
        send(site, range(first_s, first_s + BACKLOG_S, 30))
    before, began_s, sent_until_s, ages_s = live.metrics(), time.time(), first_s + BACKLOG_S, []
    own_s, store_s = cpu_s(live.service), cpu_s(live.store)
    side_s = sum(map(cpu_s, live.service.children()))
    while time.time() < began_s + SECONDS:
        time.sleep(max(0, sent_until_s + WATCH_S - time.time()))
        starts_s = range(sent_until_s, int(time.time()) - WATCH_S + 1, WATCH_S)[:100]
        for site in range(SITES):
            send(site, starts_s)
        sent_until_s = starts_s[-1] + WATCH_S
        ages_s.append(unseen_s(len(ages_s) * 37 % SITES, first_s))

    took_s, done = time.time() - began_s, live.metrics() - before
    own_s, store_s = cpu_s(live.service) - own_s, cpu_s(live.store) - store_s
    side_s, counts = sum(map(cpu_s, live.service.children())) - side_s, done["cgrdqn_count_seconds_count"]
    age_s, decisions = np.median(ages_s[len(ages_s) // 2 :]), done["cgrdqn_decision_seconds_count"]
    late, missed = (done[f"cgrdqn_fleet_{kind}_slots_total"] for kind in ("late", "missed"))
    print(f"{SITES} sites, {took_s:.0f} s, watches of {WATCH_S} s. Shares of a core:")
    print(f"replica {own_s / took_s:.0%}, counting {side_s / took_s:.0%}, Redis {store_s / took_s:.0%}")
    print(f"{counts:.0f} counts of a site, {1000 * side_s / counts:.0f} ms of CPU each")
    print(f"median age of a site's counts in the second half: {age_s:.0f} s")
    print(f"a decision takes {1000 * done['cgrdqn_decision_seconds_sum'] / decisions:.0f} ms on average")
    print(f"{late:.0f} slots were late, and {missed:.0f} missed")
    stored = live.redis.memory_usage("cgrdqn:{city}:watches:s0", samples=0) / (sent_until_s - first_s)
    print(f"tracks in Redis: {stored:.0f} bytes a second for each site")
    own_s = cpu_s(live.service)
    live.call("GET", f"{FLEET}/traffic")
    print(f"GET F/traffic: {cpu_s(live.service) - own_s:.2f} s of CPU")
