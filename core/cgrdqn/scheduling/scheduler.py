"""The `Scheduler` protocol, and `Myopic`, the baseline that the others are compared with."""

from typing import Protocol

from cgrdqn.model.arrays import Ints
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.search import guarded, pose


class Scheduler(Protocol):
    @property
    def name(self) -> str: ...

    def decide(self, state: FleetState) -> Ints:
        """Return (N,) a level from 0 (off) to 3 for each drone. `state.allows` must accept it."""


class Myopic:
    """The search and its guard with no prices: the best schedule for this slot alone."""

    name = "myopic"

    def decide(self, state: FleetState) -> Ints:
        return guarded(pose(state), state.drones.level)
