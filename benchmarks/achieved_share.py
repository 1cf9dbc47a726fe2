"""The service's achieved and planned shares of sites met, beside the simulator's truth for the same slots.

    python benchmarks/achieved_share.py [--seeds 10] [--slots 300] [--first-seed 2000000]

It flies `harsh` over HTTP. The simulator's achieved figure is from true positions and levels, and the uploads
that got through each link. Its other is the published measure, at each link's true loss rate.
"""

import argparse
import asyncio

import numpy as np
from serving import TOKEN, Served, served

from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import World
from cgrdqn_drones.centre import Service
from cgrdqn_drones.fleet import SimulatedFleet

COLUMNS = ("service achieved", "service planned", "true achieved", "at true loss", "achieved, less true")


def shares(service: Served, seed: int, slots: int) -> list[float]:
    name, world = f"harsh-{seed}", World(load_scenario("harsh"), seed)
    fleet = SimulatedFleet(world, Service(f"http://127.0.0.1:{service.port}", TOKEN, name), "cgr-dqn")
    asyncio.run(fleet.run(slots, stepped=True))
    service.call("POST", f"/v1/fleets/{name}/step")  # This closes the last slot's books.
    total, run = service.call("GET", f"/v1/fleets/{name}/totals")["total"], fleet.summary()
    assert total["achieved_slots"] == fleet.achieved.slots == slots
    service.http.delete(f"/v1/fleets/{name}")
    found = [total["met_share"], total["planned_met_share"], run.achieved_met_share, run.met_share]
    return [*found, found[0] - found[2]]


def show(label: object, row: list[float]) -> None:
    cells = (f"{100 * share:>{len(column)}.2f}" for column, share in zip(COLUMNS, row, strict=True))
    print(f"{label!s:<8}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--slots", type=int, default=load_scenario("harsh").episode_slots)
    parser.add_argument("--first-seed", type=int, default=2_000_000)
    options, rows = parser.parse_args(), []
    print("Site-slots met, %\n" + "seed    ", *COLUMNS, sep="  ")
    with served() as running:
        for each in range(options.first_seed, options.first_seed + options.seeds):
            rows.append(shares(running, each, options.slots))
            show(each, rows[-1])
    show("all", np.mean(rows, axis=0).tolist())
