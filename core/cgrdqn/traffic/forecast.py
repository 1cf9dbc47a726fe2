"""Analogue forecast of a site's flow: a blend of similar earlier days, scaled by today's excess over it."""

import numpy as np

from cgrdqn.model.arrays import Bools, Floats

_DAY_QUARTERS = 96
_RECENT = 24
"""The number of recent quarter-hours that stand for today. Older flows say nothing of the present."""
_SAME_WEEKDAY = 1.5
"""The factor on the weight of a day that is the same weekday as today."""
_LIKENESS = 1.5
"""A day's weight falls as this power of its squared difference from today."""
_NEIGHBOURS = 0.2
"""The weight of each adjacent quarter-hour when the usual flow is smoothed."""
_EXCESS_FADE = 0.85
"""The decay per quarter-hour of age in the mean of today's excess over the usual, on an ordinary day."""
_EXCESS_KEPT = 0.9
"""The share of today's excess that is kept from one forecast step to the next."""
_UNUSUAL_MISFIT = 0.25
"""The RMS relative excess at which today counts as half ordinary, half unusual."""


def forecast(history_vph: Floats, steps: int) -> Floats:
    """Return (steps,) the next flows, from consecutive quarter-hour means up to now (NaN where unseen).

    A step is NaN if neither the last six hours nor that time on any earlier day was seen.
    """
    history_vph = np.where(np.isfinite(history_vph) & (history_vph >= 0), history_vph, np.nan)
    days_ago = np.arange(len(history_vph) // _DAY_QUARTERS + steps // _DAY_QUARTERS + 2)
    index = len(history_vph) + np.arange(-_RECENT, steps + 1) - _DAY_QUARTERS * days_ago[:, None]
    padded = np.append(history_vph, np.nan)
    days = padded[np.where((index >= 0) & (index < len(history_vph)), index, -1)]
    today = days[0, :_RECENT]

    usual = _usual(today, days[1:], days_ago[1:] % 7 == 0)
    age = np.arange(_RECENT, dtype=np.float64)[::-1]
    # Additive smoothing: a quiet road has so few vehicles that a plain ratio would be noise.
    offset_vph = 0.1 * np.nan_to_num(_mean(history_vph, np.ones(1))) + 1
    excesses = (today + offset_vph) / (usual[:_RECENT] + offset_vph) - 1
    # On an ordinary day an excess is mostly noise. On an unusual one, the latest is the best guide.
    misfit = float(np.nan_to_num(_mean(excesses**2, np.power(0.7, age)))) ** 0.5
    ordinary = 1 / (1 + (misfit / _UNUSUAL_MISFIT) ** 4)
    weight = (_EXCESS_FADE * max(0.1, ordinary)) ** age * np.isfinite(excesses)
    excess = np.nansum(weight * excesses) / (weight.sum() + ordinary)
    expected = (usual[_RECENT:-1] + offset_vph) * (1 + excess * _EXCESS_KEPT ** np.arange(steps))
    return np.where(
        np.isnan(expected), _mean(today, np.power(0.01, age)), np.maximum(0, expected - offset_vph)
    )


def _usual(today: Floats, days: Floats, same_weekday: Bools) -> Floats:
    """Return (T,) the usual flow: the mean of the (D, T) earlier days, weighted by likeness to today."""
    guide = _mean(days, same_weekday[:, None].astype(np.float64))
    guide[:_RECENT] = np.where(np.isnan(today), guide[:_RECENT], today)
    # The square root stabilises the variance of Poisson counts.
    nearness = np.minimum(1, 0.9 ** (_RECENT - 1.0 - np.arange(len(guide))))
    distance = _mean(((np.sqrt(days) - np.sqrt(guide)) ** 2).T, nearness[:, None]) + 0.05
    distance = np.where(np.isnan(distance), np.nanmax(distance, initial=1), distance)
    weight = np.where(same_weekday, _SAME_WEEKDAY, 1) / distance**_LIKENESS
    usual = np.pad(_mean(days, weight[:, None]), 1, constant_values=np.nan)
    around = np.stack([usual[:-2], usual[1:-1], usual[2:]])
    return _mean(around, np.array([[_NEIGHBOURS], [1 - 2 * _NEIGHBOURS], [_NEIGHBOURS]]))


def _mean(values: Floats, weight: Floats) -> Floats:
    """Return the weighted mean over the first axis, ignoring NaN. It is NaN if nothing is left."""
    total = (weight * ~np.isnan(values)).sum(axis=0)
    mean: Floats = np.nansum(weight * values, axis=0) / np.where(total > 0, total, np.nan)
    return mean
