import asyncio
import uuid
from dataclasses import replace

import numpy as np
import pytest

from cgrdqn.world.faults import Faults
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import LEAD_IN_SLOTS, World
from cgrdqn_drones.centre import Service
from cgrdqn_drones.fleet import SimulatedFleet
from support.running import TOKEN, FleetClient
from support.virtual_time import VirtualTimeLoop, VirtualTimeService

SLOTS = 20
OFTEN = {"payload_deaths_per_h": 40, "vanishings_per_h": 20, "repair_s": 30}
FAULTS = Faults(**dict(load_scenario("harsh").faults) | OFTEN)
SCENARIO = load_scenario("harsh").under("day", 0.2).model_copy(update={"faults": FAULTS})


@pytest.mark.parametrize("stepped", [True, False], ids=["stepped", "live"])
def test_the_services_achieved_share_is_the_simulators(service, stepped):
    fleet, results = FleetClient(service.http, uuid.uuid4().hex), []
    with asyncio.Runner(loop_factory=None if stepped else VirtualTimeLoop) as runner:
        target, clock = Service(service.url, TOKEN, fleet.id), runner.get_loop().time
        if not stepped:
            virtual = VirtualTimeService(service, fleet.id, SCENARIO.slot_s, clock)
            target = replace(target, transport=virtual.transport)
        flight = SimulatedFleet(World(SCENARIO, 900_000), target, "margin", results.append, clock=clock)
        runner.run(flight.run(SLOTS, stepped=stepped))
    began = 0 if stepped else 1  # A live flight begins with the service's next slot.
    while fleet.get()["clock"]["slot"] < began + LEAD_IN_SLOTS + SLOTS:
        fleet.step()
    since = fleet.get("/schedule", slot=began + LEAD_IN_SLOTS)["starts_at"]
    total, run = fleet.get("/totals", since=since)["total"], flight.summary()

    assert total["achieved_slots"] == flight.achieved.slots == SLOTS
    assert total["met_share"] == pytest.approx(run.achieved_met_share, abs=0.02)
    assert total["mean_accuracy"] == pytest.approx(run.achieved_mean_accuracy, abs=0.005)
    assert total["planned_met_share"] > run.achieved_met_share + 0.05

    world, seen = World(SCENARIO, 900_000), set()
    histories = {name: fleet.pages(f"/drones/{name}/load", "samples") for name in world.placement.drone_ids}
    reported = [{sample["slot"]: sample["level"] for sample in samples} for samples in histories.values()]
    for slot in range(LEAD_IN_SLOTS + SLOTS - 1):
        for drone in np.flatnonzero(~world.trouble.powered):
            level = reported[drone].get(began + slot)
            assert level is None if world.trouble.vanished[drone] else not level
            seen.add((bool(world.trouble.vanished[drone]), level))
        world.run_slot(np.zeros_like(world.levels))
    assert {(True, None), (False, 0)} <= seen
