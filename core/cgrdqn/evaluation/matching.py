"""Scores what was detected against what was there."""

from dataclasses import dataclass

from scipy.optimize import linear_sum_assignment

from cgrdqn.model.arrays import Bools


@dataclass(frozen=True)
class Score:
    matched: int = 0
    detected: int = 0
    present: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.matched + other.matched, self.detected + other.detected, self.present + other.present
        )

    @property
    def precision(self) -> float | None:
        return self.matched / self.detected if self.detected else None

    @property
    def recall(self) -> float | None:
        return self.matched / self.present if self.present else None


def score(close: Bools) -> Score:
    """Score a one-to-one Hungarian matching. `close` (detected, present) says which pairs may match."""
    return Score(int(close[linear_sum_assignment(close, maximize=True)].sum()), *close.shape)
