"""An episode's running totals."""

from dataclasses import dataclass

import numpy as np

from cgrdqn.world.world import SlotResult


@dataclass
class Metrics:
    slots: int = 0
    total_return: float = 0
    sensing_wh: float = 0
    always_on_wh: float = 0
    flight_wh: float = 0
    switches: int = 0
    """The number of times that a drone switched on or off."""
    _met: float = 0
    _accuracy: float = 0

    def add(self, result: SlotResult) -> None:
        self.slots += 1
        self.total_return += result.outcome.reward
        self.sensing_wh += result.sensing_wh
        self.always_on_wh += result.always_on_wh
        self.flight_wh += result.flight_wh
        self.switches += int(np.count_nonzero((result.levels > 0) != (result.state.drones.level > 0)))
        self._met += float(result.outcome.met.mean())
        self._accuracy += result.outcome.accuracy

    @property
    def met_share(self) -> float:
        return self._met / max(1, self.slots)

    @property
    def mean_accuracy(self) -> float:
        return self._accuracy / max(1, self.slots)
