"""CGR-DQN's decision, the same in training and in service.

    Q(s, A) = predicted R(s, A) + V(s) + the sum over drones of price(s, drone, level)

The predicted R scales each drone's quality by its trust, and is charged for the risk of its setbacks. The
network gives both.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.emphasis import Emphasis
from cgrdqn.scheduling.features import Encoder, Features, Scaling, Singles
from cgrdqn.scheduling.search import Problem, guard_met, pose, repriced

_LEAST_SETBACK = 0.003
"""A smaller chance would change no choice, and only slow the search."""


class Reliability(NamedTuple):
    """How far each drone can be counted on, at levels 1 to 3."""

    trust: Floats
    """(N, 3) the share of its predicted quality to count on, when it has no setback."""
    setbacks: Floats
    """(N, 3, 2) the chances that its slot is lost, and that it is weakened."""


class Network(Protocol):
    @property
    def emphasis(self) -> Emphasis: ...

    @property
    def scalings(self) -> tuple[Scaling, Scaling]:
        """Of the state features and the plan features that it reads."""

    def reliability(self, state_features: Singles) -> Reliability: ...

    def prices(self, features: Features) -> Floats:
        """Return (N, 3), for levels 1 to 3."""


@dataclass(frozen=True)
class Decision:
    """One slot's search problem, the guard's schedule and the network's inputs."""

    problem: Problem
    guarded: Ints
    features: Features
    warm_up: Floats
    """(N, 4) prices from the plan. They steer the choice, and are no part of the reward."""

    def priced(self, prices: Floats) -> Problem:
        """Return the problem with the network's prices added, divided by the number of sites as R is."""
        return self.problem.priced(self.warm_up + _with_off(prices / len(self.problem.weight), 0))

    def choose(self, prices: Floats) -> Ints:
        return repriced(self.priced(prices), self.guarded)


def prepare(state: FleetState, network: Network) -> Decision:
    """Return the slot's `Decision`, with the network's trust and emphasis applied but not its prices."""
    encoder, (state_scaling, plan_scaling) = Encoder(state), network.scalings
    state_features = encoder.state_features(state_scaling)
    plain = pose(state)
    start = guard_met(plain, state.drones.level)
    trust, setbacks = network.reliability(state_features)
    problem = network.emphasis.added_to(plain, state)._replace(
        trust=_with_off(np.minimum(np.maximum(trust, 0), network.emphasis.most_trust(state)), 1),
        setbacks=_with_off(setbacks * (setbacks >= _LEAST_SETBACK), 0),
    )
    planned, warm_up = network.emphasis.plan(problem, state, start)
    features = Features(state_features, encoder.plan_features(planned, plan_scaling), encoder.neighbours())
    return Decision(problem, start, features, warm_up)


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
    """Return (N, 4, ...) from (N, 3, ...), with `off` at level 0."""
    whole = np.full((len(by_level), 1 + by_level.shape[1], *by_level.shape[2:]), off, np.float64)
    whole[:, 1:] = by_level
    return whole
