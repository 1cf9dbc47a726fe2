"""About a day of consecutive bins, beside the same times on other days."""

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.traffic.flow_constants import HALF_LIFE_DAYS, OTHER_DAY_TYPE, SAME_WEEKDAY
from cgrdqn.traffic.series import DAY_BINS, HISTORY_DAYS, Series, weekday

_DAYS_AWAY = np.delete(np.arange(-HISTORY_DAYS, HISTORY_DAYS + 1), HISTORY_DAYS)[:, None]


class Window:
    """n bins of a series, and the bins in which the clock showed the same time on D other, watched days."""

    def __init__(self, series: Series, bins: slice) -> None:
        self.bins, self.clock = bins, series.clock[bins]
        wanted = self.clock + DAY_BINS * _DAYS_AWAY
        others = np.searchsorted(np.maximum.accumulate(series.clock), wanted).clip(max=len(series.clock) - 1)
        watched_s = series.watched_s[others] * (series.clock[others] == wanted)
        kept = watched_s.any(axis=1)
        self.others: Ints = others[kept]
        """(D, n) indices in the series, which mean nothing where `others_watched_s` is 0."""
        self.others_watched_s: Floats = watched_s[kept]

        weekdays = weekday(np.vstack([self.clock, wanted[kept]]))
        self.on_weekday: Bools = weekdays == np.arange(7)[:, None, None]
        """(7, 1 + D, n) whether a bin falls on each weekday, with the window's own bins first."""
        day_types = np.maximum(weekdays, 4)  # Monday to Friday are one type.
        weight = np.where(day_types[1:] == day_types[0], 1, OTHER_DAY_TYPE)
        weight[weekdays[1:] == weekdays[0]] = SAME_WEEKDAY
        fading = 0.5 ** (np.abs(_DAYS_AWAY[kept]) / HALF_LIFE_DAYS)
        self.kinship: Floats = weight * fading * (self.others_watched_s > 0)
        """(D, n) each other day's weight by the calendar alone."""
