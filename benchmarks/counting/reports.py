"""What the largest reports cost, and whether a live fleet misses slots meanwhile. It needs redis-server.

Usage: PYTHONPATH=benchmarks:tests python benchmarks/counting/reports.py [SITES DAYS]
"""

import asyncio
import os
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import product

import numpy as np
import serving

from cgrdqn.protocol.counting.counts import CountBin, MovementCount
from cgrdqn_service.store import Store
from support.archiving import post_bins

FLEET, DAYS = "/v1/fleets/town", 128
"""A hundred days to report on, and the 28 before them that estimates use."""
HEADINGS, TURNS = ("NB", "EB", "SB", "WB"), {"left": -1, "through": 0, "right": 1}
TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def day_of_bins(site: str, day: int, rng: np.random.Generator) -> list[CountBin]:
    """Return a crossroads' bins, of which every other one was watched in part."""
    return [
        CountBin(
            site=site,
            start=TODAY - timedelta(days=day, minutes=-15 * quarter),
            watched_s=(watched_s := 900 if quarter % 2 else 300),
            unassigned=1,
            approaches=[],
            movements=[
                MovementCount(
                    approach=HEADINGS[heading],
                    turn=turn,
                    exit=HEADINGS[(heading + TURNS[turn]) % 4],
                    vehicle_class=kind,
                    vehicles=rng.poisson(usual * watched_s / 900),
                )
                for heading, turn, (kind, usual) in product(range(4), TURNS, (("car", 30), ("truck", 2)))
            ],
        )
        for quarter in range(96)
    ]


async def fill(redis_url: str, sites: list[str], days: int) -> None:
    store, rng = Store(redis_url), np.random.default_rng(0)
    for site, day in product(sites, range(1, days + 1)):
        await post_bins(store, "town", day_of_bins(site, day, rng))
    await store.aclose()


def measure(live: serving.Served, days: int, form: str) -> None:
    def figures() -> np.ndarray:
        metrics, child_s = live.metrics(), sum(map(serving.cpu_s, live.service.children()))
        slots = (metrics[f"cgrdqn_fleet_{name}_total"] for name in ("slots", "late_slots", "missed_slots"))
        return np.array([time.monotonic(), serving.cpu_s(live.service), child_s, *slots])

    # A token of its own, as a large answer uses up its rate.
    viewer = {"Authorization": f"Bearer {live.token('viewer')}"}
    period = {"since": (TODAY - timedelta(days=days)).isoformat(), "until": TODAY.isoformat()}
    query, before = period | {"format": form}, figures()
    response = live.http.get(f"{FLEET}/report", params=query, headers=viewer, timeout=3_600)
    wall_s, service_s, child_s, slots, late, missed = figures() - before
    child_mb = sum(child.memory_info().rss for child in live.service.children()) / 1e6
    print(
        f"{days} d, {form}: {response.status_code}, {len(response.content) / 1e6:.2f} MB in {wall_s:.2f} s. "
        f"CPU: service {service_s:.1f} s, child {child_s:.1f} s. Child: {child_mb:.0f} MB afterwards. "
        f"Slots: {slots:.0f} decided, {late:.0f} late, {missed:.0f} missed",
        flush=True,
    )


def main(sites: list[str], days: int, reports: list[tuple[int, str]]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CGRDQN_ARCHIVE_URL"] = f"sqlite:///{folder}/archive.db"
        with serving.served() as live:
            live.call("PUT", FLEET, {"sites": [{"id": site, "lat": 52.4, "lon": 13.5} for site in sites]})
            asyncio.run(fill(live.redis_url, sites, days))
            while live.call("GET", "/v1/archive")["waiting_rows"] > 1:
                time.sleep(1)
            for report in reports:
                measure(live, *report)


if __name__ == "__main__":
    if sys.argv[1:]:
        sites, days = map(int, sys.argv[1:])
        main([f"site{number}" for number in range(sites)], days, [(days, "html")])
    else:  # The first request starts the child, and the last is over the limit.
        main(["market"], DAYS, [(1, "html"), (1, "html"), (100, "html"), (100, "xlsx"), (101, "html")])
