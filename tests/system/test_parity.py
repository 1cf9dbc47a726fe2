"""The service and the offline world are one system seen twice."""

import asyncio
from copy import copy

import numpy as np
import pytest

from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.delivery import with_trials
from cgrdqn.world.episode import Episode, run_episode
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import World
from cgrdqn_drones import messages
from cgrdqn_drones.centre import Service
from cgrdqn_drones.fleet import SimulatedFleet
from cgrdqn_drones.specs import fleet_spec
from support.running import TOKEN


class Relayed(Episode):
    """An offline episode that also sends a service exactly the messages that its links let through."""

    def __init__(self, scenario, seed, service):
        self.fleet = service.new_fleet(
            **fleet_spec(World(scenario, seed), "cgr-dqn", stepped=True).model_dump()
        )
        super().__init__(scenario, seed)

    def _run_slot(self, commanded, leased):
        world, sent_before, fleet = copy(self.world), self.uploads_sent, self.fleet
        if world.slot:
            self.served = fleet.step()
        result = super()._run_slot(commanded, leased)
        fleet.ok("PUT", "/weather", world.weather.model_dump())
        fleet.ok("PUT", "/traffic", messages.traffic(world).model_dump())
        for index, drone in enumerate(world.placement.drone_ids):
            for number in np.flatnonzero(self.delivered[index]):
                fleet.upload(drone, int(sent_before[index] + number + 1))
            if self.heard[index]:
                state = messages.drone_state(result.state.drones, index).model_dump()
                state |= {"level": int(result.levels[index]), "uploads_sent": int(self.uploads_sent[index])}
                fleet.report(drone, world.slot, **state)
        return result


@pytest.mark.parametrize(
    ("name", "weather", "loss"),
    [("reference", "rain", 0.5), ("district", "fog", 0.15), ("harsh", "day", 0.3)],
)
def test_given_the_same_observations_they_choose_the_same_schedule(service, policy, name, weather, loss):
    scenario = load_scenario(name).under(weather, loss)
    scenario = scenario.model_copy(
        update={"airframe": scenario.airframe.model_copy(update={"battery_wh": 15})}
    )
    episode, reasons = Relayed(scenario, 4, service), set()
    for _ in range(30):
        offline = with_trials(episode.state, CgrDqn(policy).decide(episode.state))
        on = {drone: level for drone, level in zip(episode.state.drones.ids, offline, strict=True) if level}
        assert {c["drone"]: c["level"] for c in episode.served["commands"] if c["active"]} == on
        reasons |= {command["reason"] for command in episode.served["commands"]}
        episode.step(offline)
    assert {"needed", "low_battery"} <= reasons


def test_without_loss_the_http_fleet_flies_the_offline_episode(service, policy):
    scenario = load_scenario("district").under(loss=0).model_copy(update={"episode_slots": 20})
    flown = []
    fleet = SimulatedFleet(World(scenario, 2), Service(service.url, TOKEN, "parity"), "cgr-dqn", flown.append)
    asyncio.run(fleet.run(20, stepped=True))
    offline = list(run_episode(scenario, 2, CgrDqn(policy)))
    assert [result.levels.tolist() for result in flown] == [result.levels.tolist() for result in offline]
    assert fleet.summary().total_return == pytest.approx(sum(result.outcome.reward for result in offline))
