"""CGR-DQN's search and emphasis, with one safety margin in place of the network."""

from dataclasses import dataclass, field

import numpy as np

from cgrdqn.model.arrays import Ints
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.emphasis import Emphasis
from cgrdqn.scheduling.search import guard_met, pose, repriced

DEFAULT_MARGIN = 0.03


@dataclass(frozen=True)
class Margin:
    """Aims `margin` above the threshold wherever that costs no site its guard."""

    margin: float = DEFAULT_MARGIN
    emphasis: Emphasis = field(default_factory=Emphasis)
    name: str = "margin"

    def decide(self, state: FleetState) -> Ints:
        if not state.eligible.any():
            return np.zeros_like(state.drones.level)
        plain = pose(state)
        problem = self.emphasis.added_to(plain, state)._replace(margin=self.margin)
        start = guard_met(plain, state.drones.level)
        return repriced(problem.priced(self.emphasis.plan(problem, state, start)[1]), start)
