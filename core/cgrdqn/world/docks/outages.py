"""When one thing is out of order."""

import math
from bisect import bisect_right

import numpy as np


class Outages:
    """An alternating renewal process with exponential times. It is the same however it is stepped through."""

    def __init__(self, per_h: float, repair_s: float, since_s: float, rng: np.random.Generator) -> None:
        self._means_s, self._rng = (3_600 / per_h if per_h else math.inf, repair_s), rng
        self._changes_s = [since_s + self._means_s[0] * rng.exponential()]

    def is_out(self, time_s: float) -> bool:
        changes_s = self._changes_s
        while changes_s[-1] <= time_s:
            changes_s.append(changes_s[-1] + self._means_s[len(changes_s) % 2] * self._rng.exponential())
        return bisect_right(changes_s, time_s) % 2 == 1
