"""CGR-DQN's decision, the same in training and in service.

    Q(s, A) = predicted R(s, A) + V(s) + the sum over drones of price(s, drone, level)

The predicted R scales each drone's quality by its trust, a share that the network also outputs.
"""

from dataclasses import dataclass
from typing import Annotated, Protocol

import numpy as np
from pydantic import Field

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.outcome import Outcome
from cgrdqn.model.settings import Frozen
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.features import Encoder, Features, Singles, mean_unit_power_w
from cgrdqn.scheduling.search import Problem, guarded, improved, pose, repriced

_LEAST_RELATIVE_WEIGHT = 0.5
"""A floor on site weight, relative to the mean. Without it a quiet site would never repay a warm-up."""


class Emphasis(Frozen):
    """Costs that a policy adds to the reward R. Both are divided by the number of sites, as R is."""

    power: Annotated[float, Field(ge=0, le=100)] = 0.5
    """The price of one level of a drone of the fleet's mean power."""
    miss: Annotated[float, Field(ge=0, le=100)] = 1.5
    """The price of an unmet site."""

    def per_watt(self, state: FleetState) -> float:
        return self.power / mean_unit_power_w(state) / len(state.sites.ids)

    def applied(self, state: FleetState, outcome: Outcome) -> float:
        """Return the policy's objective: the reward, less these costs."""
        misses = int(np.count_nonzero(~outcome.met))
        return outcome.reward - self.per_watt(state) * outcome.power_w - self.per_miss(state) * misses

    def per_miss(self, state: FleetState) -> float:
        return self.miss / len(state.sites.ids)


class Network(Protocol):
    """A policy's network. `trust` and `prices` return (N, 3): a value for each drone at levels 1 to 3."""

    @property
    def emphasis(self) -> Emphasis: ...

    def trust(self, state_features: Singles) -> Floats: ...

    def prices(self, features: Features) -> Floats: ...


@dataclass(frozen=True)
class Decision:
    """One slot's search problem, the guard's schedule and the network's inputs."""

    problem: Problem
    guarded: Ints
    features: Features

    def priced(self, prices: Floats) -> Problem:
        """Return the problem with the network's prices added, divided by the number of sites as R is."""
        return self.problem.priced(_with_off(prices / len(self.problem.weight), 0))

    def choose(self, prices: Floats) -> Ints:
        return repriced(self.priced(prices), self.guarded)


def prepare(state: FleetState, network: Network) -> Decision:
    """Return the slot's `Decision`, with the network's trust and emphasis applied but not its prices."""
    encoder, emphasis = Encoder(state), network.emphasis
    state_features = encoder.state_features()
    plain = pose(state)
    start = guarded(plain, state.drones.level)
    problem = plain.priced(-emphasis.per_watt(state) * state.power_w)._replace(
        trust=_with_off(np.clip(network.trust(state_features), 0, 1), 1),
        miss_price=emphasis.per_miss(state),
        weight=np.maximum(plain.weight, _LEAST_RELATIVE_WEIGHT / len(plain.weight)),
    )
    planned = improved(problem._replace(quality=pose(state.warmed_up).quality), start)
    features = Features(state_features, encoder.plan_features(planned), encoder.neighbours())
    return Decision(problem, start, features)


@dataclass(frozen=True)
class CgrDqn:
    network: Network
    name: str = "cgr-dqn"

    def decide(self, state: FleetState) -> Ints:
        if not state.eligible.any():
            return np.zeros_like(state.drones.level)
        decision = prepare(state, self.network)
        return decision.choose(self.network.prices(decision.features))


def _with_off(by_level: Floats, off: float) -> Floats:
    return np.column_stack([np.full(len(by_level), off, np.float64), by_level])
