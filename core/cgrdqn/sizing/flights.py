"""Short simulated flights that begin in the middle of a long run, under the real scheduler."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.registry import built_in
from cgrdqn.sizing.cases import Case
from cgrdqn.sizing.reach import Reach
from cgrdqn.world.episode import Episode
from cgrdqn.world.world import World

SETTLING_SLOTS = 15
"""Not scored: every drone starts cold, with no load and an untried link."""
SCORED_SLOTS = 45

_policy = cache(Policy)


@dataclass(frozen=True)
class Flight:
    case: Case
    loss_index: int
    seed: int
    scheduler: str
    policy: Path


@dataclass(frozen=True)
class Flown:
    met_share: float
    modelled: float
    """The share that the drones then on station would have met, had all been sensing."""
    at_max_active: float
    """The share of slots in which K kept off a drone that was on station."""
    at_power_cap: float
    peak_active: int
    peak_power_w: float


def fly(flight: Flight) -> Flown:
    rng = np.random.default_rng([flight.seed, 0, 9])  # A stream that the episode itself does not use.
    reach = Reach(flight.case.one_moment(rng))
    scenario = reach.scenario
    episode = Episode(scenario.under(loss=scenario.conditions.loss[flight.loss_index]), flight.seed)
    stagger(episode.world, rng)
    scheduler, rows = built_in(flight.scheduler, _policy(flight.policy)), []
    for slot in range(SETTLING_SLOTS + SCORED_SLOTS):
        seen = episode.state
        levels = scheduler.decide(seen)
        result = episode.step(levels)
        if slot >= SETTLING_SLOTS:
            active, power_w = np.count_nonzero(levels), seen.total_power_w(levels)
            rows.append(
                (
                    result.outcome.met.mean(),
                    reach.met_in(result.state, flight.loss_index).mean(),
                    seen.max_active <= active < np.count_nonzero(seen.eligible),
                    power_w + seen.drones.unit_power_w.max() > seen.max_power_w,
                    active,
                    power_w,
                )
            )
    by_slot = np.array(rows, dtype=float)
    met, modelled, at_max_active, at_power_cap = by_slot.mean(axis=0)[:4].tolist()
    peak_active, peak_power_w = by_slot.max(axis=0)[4:].tolist()
    return Flown(met, modelled, at_max_active, at_power_cap, round(peak_active), peak_power_w)


def stagger(world: World, rng: np.random.Generator) -> None:
    """Puts each drone at a random point of its round of flying and recharging.

    An episode starts with every drone on station and few near their reserve, which flatters a fleet.
    """
    scenario = world.scenario
    flying_s, reserve_pct = scenario.airframe.endurance_s(scenario), scenario.limits.battery_reserve_pct
    round_s = flying_s + scenario.airframe.recharge_s
    since_full_s = rng.uniform(0, round_s, len(world.levels))
    world.battery_pct = np.interp(since_full_s, [0, flying_s], [100, reserve_pct])
    world.send_away(np.where(since_full_s > flying_s, round_s - since_full_s, 0))
