"""What a schedule achieves: accuracy, marginal gains, power and reward."""

from dataclasses import dataclass

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints, sum_by
from cgrdqn.model.record import TrackRecord
from cgrdqn.model.settings import ROUNDING, TOP_LEVEL
from cgrdqn.model.state import FleetState


@dataclass(frozen=True)
class Outcome:
    site_accuracy: Floats
    met: Bools
    accuracy: float
    marginal_gain: Floats
    """(N,) eta, the accuracy that each drone adds at its level, or at the top level if it is off."""
    power_w: float
    reward: float


def missed(state: FleetState, levels: Ints) -> Floats:
    """Return (S, 2) the chance, by site and modality, that every drone misses a vehicle (1 - Phi)."""
    return _product_by_site(state, 1 - state.coverage.at(levels))


def site_accuracy(state: FleetState, levels: Ints) -> Floats:
    return (1 - missed(state, levels)) @ state.omega


def achieved_accuracy(state: FleetState, delivered: Ints) -> Floats:
    """Return (S,) each site's accuracy from the drones whose data arrived, at the levels that they ran.

    `site_accuracy` weighs each drone by the chance that an upload arrives. Here that is known.
    """
    drones = len(delivered)
    return site_accuracy(
        state.with_drones(delivery=np.ones(drones), record=TrackRecord.blank(drones)), delivered
    )


def is_met(state: FleetState, accuracy: Floats) -> Bools:
    return accuracy >= state.rules.limits.min_accuracy - ROUNDING


def reachable_accuracy(state: FleetState) -> Floats:
    """Return (S,) the accuracy with every eligible drone at the top level, ignoring K and the power cap."""
    return site_accuracy(state, TOP_LEVEL * state.eligible.astype(np.int64))


def contributions(state: FleetState, levels: Ints) -> Floats:
    """Return (P, 4) the accuracy that a pair's drone adds to its site at each level, others unchanged."""
    coverage = state.coverage
    # The floor avoids dividing by zero for a drone that never misses.
    own = np.maximum(1 - coverage.at(levels), 1e-20)
    others = _product_by_site(state, own)[coverage.site] / own
    return (coverage.quality * others[:, None, :]) @ state.omega


def cost_per_watt(state: FleetState) -> float:
    return state.rules.reward.power / max(state.max_power_w, ROUNDING)


def evaluate(state: FleetState, levels: Ints) -> Outcome:
    coverage, weight, terms = state.coverage, state.sites.weight, state.rules.reward
    by_site = site_accuracy(state, levels)
    accuracy = float(weight @ by_site)

    gains = sum_by(coverage.drone, weight[coverage.site, None] * contributions(state, levels), len(levels))
    marginal_gain = gains[np.arange(len(levels)), np.where(levels > 0, levels, TOP_LEVEL)]
    power_w = state.total_power_w(levels)
    reward = (
        terms.accuracy * np.log1p(accuracy)
        + terms.marginal * marginal_gain[levels > 0].sum()
        - cost_per_watt(state) * power_w
        - terms.shortfall * weight @ np.maximum(0, state.rules.limits.min_accuracy - by_site)
    )
    return Outcome(by_site, is_met(state, by_site), accuracy, marginal_gain, power_w, float(reward))


def _product_by_site(state: FleetState, factors: Floats) -> Floats:
    product = np.ones((len(state.sites.ids), 2))
    np.multiply.at(product, state.coverage.site, factors)
    return product
