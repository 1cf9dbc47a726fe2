"""What a scheduler is, and the one that every other is measured against."""

from typing import Protocol

from cgrdqn.model.arrays import Ints
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.search import guarded, pose


class Scheduler(Protocol):
    @property
    def name(self) -> str: ...

    def decide(self, state: FleetState) -> Ints:
        """(N,) a level from 0, off, to 3 for each drone, such that `state.allows` it."""


class Myopic:
    """The search and its guard with no prices: the best schedule for this slot alone."""

    name = "myopic"

    def decide(self, state: FleetState) -> Ints:
        return guarded(pose(state), state.drones.level)
