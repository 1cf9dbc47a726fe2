"""The flow to expect before anything is counted: the site's typical day, or else a city street's."""

from collections.abc import Sequence

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.traffic.series import DAY_BINS, HOUR_BINS, weekday

# Each hour's flow at 20 junctions in Melbourne, in percent of a workday's mean. Only the shape is used.
_WORKDAY = "16 9 6 5 8 22 81 171 195 151 130 130 133 131 137 162 173 192 173 120 83 75 60 38"
_SATURDAY = "39 24 16 12 11 15 35 57 99 130 147 158 165 155 147 144 143 146 137 106 73 65 66 67"
_SUNDAY = "50 31 22 17 14 15 24 32 52 87 110 124 139 134 128 130 133 133 108 75 59 57 41 24"


def _by_bin(hourly_vph: Floats) -> Floats:
    """Return the vehicles in each bin of hours that repeat: a smooth curve with each hour's volume."""
    # An hour with no vehicles is a quiet one, not one in which none can come.
    hourly = np.maximum(hourly_vph, 0.005 * hourly_vph.mean() + 0.1)
    hours, knots = np.arange(len(hourly)), np.log(hourly)
    middles = (np.arange(len(hourly) * HOUR_BINS) + 0.5) / HOUR_BINS - 0.5
    for _ in range(3):
        curve = np.exp(np.interp(middles, hours, knots, period=len(hours))).reshape(-1, HOUR_BINS)
        knots += np.log(hourly / curve.mean(axis=1))
    vehicles: Floats = (curve * (hourly / curve.sum(axis=1))[:, None]).ravel()
    return vehicles


_STREET = _by_bin(np.array(" ".join([_WORKDAY] * 5 + [_SATURDAY, _SUNDAY]).split(), float)).reshape(7, -1)
DAY_OFF: Floats = np.log(_STREET[6] / _STREET[0])
"""(96,) the log ratio of a day off to a workday."""


def expected_vehicles(clock: Ints, hourly_vph: Sequence[float] | None) -> Floats:
    """Return the vehicles to expect in each bin. Without a typical day, the scale means nothing."""
    if hourly_vph is None:
        return _STREET[weekday(clock), clock % DAY_BINS]
    return _by_bin(np.array(hourly_vph, float))[clock % DAY_BINS]
