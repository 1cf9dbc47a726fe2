"""Schedulers that add one step at a time, without the search or the guard."""

import numpy as np

from cgrdqn.model.arrays import Bools, Ints, sum_by
from cgrdqn.model.outcome import contributions, is_met, site_accuracy
from cgrdqn.model.settings import ROUNDING, TOP_LEVEL
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.search.problem import wanted_weights


class Thrifty:
    """Repeatedly takes the step that cuts the most shortfall per watt, until the sites are met."""

    name = "thrifty"

    def decide(self, state: FleetState) -> Ints:
        drone, site = state.coverage.drone, state.coverage.site
        weight = wanted_weights(state)
        levels = np.zeros_like(state.drones.level)
        while True:
            accuracy = site_accuracy(state, levels)
            needed = np.where(is_met(state, accuracy), 0, state.rules.limits.min_accuracy - accuracy)
            given = contributions(state, levels)
            added = given - given[np.arange(len(drone)), levels[drone], None]
            useful = sum_by(drone, weight[site, None] * np.clip(added, 0, needed[site, None]), len(levels))
            extra_w = state.power_w - state.power_w[np.arange(len(levels)), levels, None]
            per_watt = useful / np.maximum(extra_w, ROUNDING) * _steps_allowed(state, levels)
            if not per_watt.any():
                return levels
            chosen, level = np.unravel_index(per_watt.argmax(), per_watt.shape)
            levels[chosen] = level


class Greedy:
    """The published baseline: adds the drone of highest gain, at the top level, until K or the power cap."""

    name = "greedy"

    def decide(self, state: FleetState) -> Ints:
        drone, site = state.coverage.drone, state.coverage.site
        weight = wanted_weights(state)
        levels = np.zeros_like(state.drones.level)
        while True:
            gain = sum_by(drone, weight[site] * contributions(state, levels)[:, TOP_LEVEL], len(levels))
            gain *= _steps_allowed(state, levels)[:, TOP_LEVEL]
            if not gain.any():
                return levels
            levels[gain.argmax()] = TOP_LEVEL


def _steps_allowed(state: FleetState, levels: Ints) -> Bools:
    """Return (N, 4) whether each drone may rise to each level within the limits."""
    spare_w = state.max_power_w - state.total_power_w(levels) + state.power_w[np.arange(len(levels)), levels]
    has_place = (levels > 0) | (np.count_nonzero(levels) < state.max_active)
    allowed: Bools = (
        (state.eligible & has_place)[:, None]
        & (np.arange(TOP_LEVEL + 1) > levels[:, None])
        & (state.power_w <= spare_w[:, None] + ROUNDING / 2)
    )
    return allowed
