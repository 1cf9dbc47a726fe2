"""How a stream of traffic splits, such as an approach into its turns: Dirichlet shrinkage in three steps."""

import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.traffic.gaussian import exponential
from cgrdqn.traffic.unwatched import Missed
from cgrdqn.traffic.window import Window

_USUAL_H, _USUAL_VEHICLES = 0.5, 30
"""The reach of the mean over other days, and the weight in vehicles of the all-day split in it."""
_TODAY_H, _TODAY_VEHICLES = 1.0, 200
"""The reach of the mean over today, and the most weight that the usual split has in it."""
_DRIFT_SD = 0.15
"""How far the log odds of a share stray from any such mean."""


def split(vehicles: Floats, window: Window) -> tuple[Floats, Floats]:
    """Return (n, M) the share of each part, and the variance of its log, from their counts (T, M)."""
    today, others = vehicles[window.bins], np.einsum("dn,dnm->nm", window.kinship, vehicles[window.others])
    all_day = today.sum(axis=0) + others.sum(axis=0) + 0.5
    usual = exponential(len(today), _USUAL_H) @ others
    usual += all_day / all_day.sum() * min(_USUAL_VEHICLES, all_day.sum())
    behind = usual.sum(axis=1, keepdims=True)
    near = exponential(len(today), _TODAY_H) @ today + usual / (1 + behind / _TODAY_VEHICLES)
    share = near / near.sum(axis=1, keepdims=True)
    return share, (1 - share) * np.log1p(1 / (near + share * behind)) + ((1 - share) * _DRIFT_SD) ** 2


def parts_of(whole: Missed, by_bin: Floats, share: Floats, variance: Floats) -> Missed:
    """Return (P, M) each part of `whole`, whose vehicles lie in the bins as `by_bin` (P, n) has them."""
    weight = by_bin / np.maximum(by_bin.sum(axis=1, keepdims=True), 1e-300)
    share, variance = weight @ share, weight @ variance
    vehicles = whole.vehicles[:, None] * share
    chance = whole.chance_variance[:, None] * share**2 + vehicles * (1 - share)
    return Missed(vehicles, whole.flow_variance[:, None] + variance, chance)
