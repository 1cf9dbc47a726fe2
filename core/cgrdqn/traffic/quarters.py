"""A site's history of flows, by quarter-hour, from which the forecast is made."""

from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Floats

QUARTER_S = 900
KEPT_QUARTERS = 5 * 7 * 96


class Quarters(NamedTuple):
    """A site's mean flow in consecutive quarter-hours, numbered from 1970. NaN is unseen."""

    first: int
    flow_vph: Floats

    def through(self, last: int) -> "Quarters":
        """Return the history padded or cut to end at quarter `last`, at most `KEPT_QUARTERS` long."""
        first = max(min(self.first, last) if len(self.flow_vph) else last, last - KEPT_QUARTERS + 1)
        flow_vph, numbers = np.full(last - first + 1, np.nan), self.first + np.arange(len(self.flow_vph))
        inside = (numbers >= first) & (numbers <= last)
        flow_vph[numbers[inside] - first] = self.flow_vph[inside]
        return Quarters(first, flow_vph)

    def ending_with(self, last: int, flow_vph: float) -> "Quarters":
        quarters = self.through(last)
        quarters.flow_vph[-1] = flow_vph
        return quarters
