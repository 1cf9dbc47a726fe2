"""A site's next quarter-hours: what its most alike earlier days did, scaled by how today compares."""

import numpy as np

from cgrdqn.model.arrays import Bools, Floats

_DAY = 96
_RECENT = 24
"""Quarter-hours that describe today. An older flow says nothing about the present level."""
_SAME_WEEKDAY = 1.5
"""Times the weight of another day that is as alike."""
_LIKENESS = 1.5
"""A day's weight falls as this power of its squared difference from today."""
_NEIGHBOURS = 0.2
"""The share of each adjoining quarter-hour in the usual flow."""
_EXCESS_FADE = 0.85
"""On an ordinary day, a quarter-hour's weight in today's excess over the usual, beside the next one's."""
_EXCESS_KEPT = 0.9
"""From one step to the next."""
_ODD_DAY = 0.25
"""The relative misfit at which today is only half trusted to be ordinary."""


def forecast(history_vph: Floats, steps: int) -> Floats:
    """(steps,) from consecutive quarter-hour means that end with the latest, NaN where unseen.

    A step is NaN if neither the last six hours nor that time on any earlier day was seen.
    """
    history_vph = np.where(np.isfinite(history_vph) & (history_vph >= 0), history_vph, np.nan)
    days_ago = np.arange(len(history_vph) // _DAY + steps // _DAY + 2)
    index = len(history_vph) + np.arange(-_RECENT, steps + 1) - _DAY * days_ago[:, None]
    padded = np.append(history_vph, np.nan)
    days = padded[np.where((index >= 0) & (index < len(history_vph)), index, -1)]
    today = days[0, :_RECENT]

    usual = _usual(today, days[1:], days_ago[1:] % 7 == 0)
    age = np.arange(_RECENT, dtype=np.float64)[::-1]
    # A drone sees a quiet road as a few vehicles, whose ratio means little without this cushion.
    cushion_vph = 0.1 * np.nan_to_num(_mean(history_vph, np.ones(1))) + 1
    excesses = (today + cushion_vph) / (usual[:_RECENT] + cushion_vph) - 1
    # On an ordinary day an excess is mostly noise. On an odd one, the latest is the best guide.
    misfit = float(np.nan_to_num(_mean(excesses**2, np.power(0.7, age)))) ** 0.5
    ordinary = 1 / (1 + (misfit / _ODD_DAY) ** 4)
    weight = (_EXCESS_FADE * max(0.1, ordinary)) ** age * np.isfinite(excesses)
    excess = np.nansum(weight * excesses) / (weight.sum() + ordinary)
    expected = (usual[_RECENT:-1] + cushion_vph) * (1 + excess * _EXCESS_KEPT ** np.arange(steps))
    return np.where(
        np.isnan(expected), _mean(today, np.power(0.01, age)), np.maximum(0, expected - cushion_vph)
    )


def _usual(today: Floats, days: Floats, same_weekday: Bools) -> Floats:
    """(T,) a blend of the (D, T) earlier days around this time. It needs no calendar to tell weekends."""
    guide = _mean(days, same_weekday[:, None].astype(np.float64))
    guide[:_RECENT] = np.where(np.isnan(today), guide[:_RECENT], today)
    # Square roots give counts the same scatter at any level.
    nearness = np.minimum(1, 0.9 ** (_RECENT - 1.0 - np.arange(len(guide))))
    unlike = _mean(((np.sqrt(days) - np.sqrt(guide)) ** 2).T, nearness[:, None]) + 0.05
    unlike = np.where(np.isnan(unlike), np.nanmax(unlike, initial=1), unlike)
    weight = np.where(same_weekday, _SAME_WEEKDAY, 1) / unlike**_LIKENESS
    usual = np.pad(_mean(days, weight[:, None]), 1, constant_values=np.nan)
    around = np.stack([usual[:-2], usual[1:-1], usual[2:]])
    return _mean(around, np.array([[_NEIGHBOURS], [1 - 2 * _NEIGHBOURS], [_NEIGHBOURS]]))


def _mean(values: Floats, weight: Floats) -> Floats:
    """Weighted, over the first axis, leaving out NaN. NaN if nothing is left."""
    total = (weight * ~np.isnan(values)).sum(axis=0)
    mean: Floats = np.nansum(weight * values, axis=0) / np.where(total > 0, total, np.nan)
    return mean
