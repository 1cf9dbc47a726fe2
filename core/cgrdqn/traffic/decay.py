"""A mean that forgets."""

import math
from typing import NamedTuple


class DecayingMean(NamedTuple):
    """A weighted mean whose weights decay exponentially, each time that `decayed_to` is called."""

    total: float = 0
    weight: float = 0
    time_s: float = 0

    def decayed_to(self, time_s: float, memory_s: float) -> "DecayingMean":
        kept = math.exp(-max(0, time_s - self.time_s) / memory_s)
        return DecayingMean(self.total * kept, self.weight * kept, max(time_s, self.time_s))

    def plus(self, value: float, weight: float) -> "DecayingMean":
        return DecayingMean(self.total + value * weight, self.weight + weight, self.time_s)

    @property
    def mean(self) -> float:
        return max(0, self.total / self.weight)
