"""The simulator's own truth of what was achieved, to hold a service's figure against."""

import numpy as np

from cgrdqn.model.arrays import Ints
from cgrdqn.model.outcome import achieved_accuracy, is_met
from cgrdqn.world.world import SlotResult


class Achieved:
    """Running means of the sensing model's figures, from true positions and levels and the uploads through.

    A slot's uploads are sent after it is run, so it is scored when the next begins, or the run ends.
    """

    def __init__(self) -> None:
        self.slots, self._met, self._accuracy = 0, 0.0, 0.0
        self._open: tuple[SlotResult, Ints] | None = None

    def begin(self, result: SlotResult, uploads_through: Ints) -> None:
        """Open a slot. `uploads_through` is (N,) each link's running total, here and in `end`."""
        self._open = result, uploads_through

    def end(self, uploads_through: Ints) -> None:
        if self._open:
            (result, before), self._open = self._open, None
            accuracy = achieved_accuracy(result.state, result.levels * (uploads_through > before))
            self.slots += 1
            self._met += float(np.mean(is_met(result.state, accuracy)))
            self._accuracy += float(result.state.sites.weight @ accuracy)

    @property
    def met_share(self) -> float:
        return self._met / max(1, self.slots)

    @property
    def mean_accuracy(self) -> float:
        return self._accuracy / max(1, self.slots)
