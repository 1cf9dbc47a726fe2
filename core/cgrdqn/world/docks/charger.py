"""A dock's charger: constant power, and then a taper."""

import math

from cgrdqn.model.energy import Airframe

_TAPER_FROM_PCT, _TAPER_TO_PCT = 80, 115
"""Above the first, power falls in a line that would reach nothing at the second."""
_RATED_FROM_PCT = 15


class Charger:
    """From 15 % to full takes as long as the rated power says, at a `strength` of 1."""

    def __init__(self, airframe: Airframe, strength: float) -> None:
        self._full_pct, from_pct = airframe.full_pct, min(_RATED_FROM_PCT, airframe.full_pct / 2)
        rated_s = 36 * airframe.battery_wh * (airframe.full_pct - from_pct) / airframe.charge_w
        self._work_per_s = strength * (_work(airframe.full_pct) - from_pct) / rated_s

    def charged_pct(self, pct: float, seconds: float) -> float:
        if pct >= self._full_pct or seconds <= 0:
            return pct
        work = _work(pct) + self._work_per_s * seconds
        if work > _TAPER_FROM_PCT:
            width = _TAPER_TO_PCT - _TAPER_FROM_PCT
            work = _TAPER_TO_PCT - width * math.exp((_TAPER_FROM_PCT - work) / width)
        return min(self._full_pct, work)


def _work(pct: float) -> float:
    """Return the charge that the time taken to reach `pct` would have given without a taper."""
    width = _TAPER_TO_PCT - _TAPER_FROM_PCT
    return (
        pct if pct <= _TAPER_FROM_PCT else _TAPER_FROM_PCT - width * math.log((_TAPER_TO_PCT - pct) / width)
    )
