"""A fleet's state flattened into the arrays that the compiled search reads."""

from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.outcome import cost_per_watt, is_met, reachable_accuracy
from cgrdqn.model.settings import ROUNDING, TOP_LEVEL
from cgrdqn.model.state import FleetState, shares

_MAX_URGENCY = 4
URGENCY_S = 60
"""A site unmet for this long has double its weight in the guard, or its own while its drones warm up."""
_FAINT = 0.1
_LEAST_GUARD_WEIGHT = 1e-9
"""A floor, so that a site of zero weight is still met when no other site suffers."""
SETBACK_SHARES = (0.0, 0.7)
"""What is left of a drone's q when its slot is lost, and when it is weakened, as by a cold start."""


class Problem(NamedTuple):
    """The search's input. It holds only eligible drones' pairs, indexed both by drone and by site."""

    drone_start: Ints
    """(N + 1,): drone n owns pairs drone_start[n] up to drone_start[n + 1]."""
    pair_drone: Ints
    pair_site: Ints
    quality: Floats
    """(P, 4, 2)."""
    site_start: Ints
    """(S + 1,): site j's pairs are site_pairs[site_start[j]:site_start[j + 1]], strongest first."""
    site_pairs: Ints
    power_w: Floats
    """(N, 4)."""
    own_value: Floats
    """(N, 4): the part of Q that depends on one drone alone, its price less the cost of its power."""
    trust: Floats
    """(N, 4): the factor, at most 1, on quality q when computing Q. The guard uses q unscaled."""
    setbacks: Floats
    """(N, 4, 2) the chances that a drone's q is cut to each share in SETBACK_SHARES."""
    miss_price: float
    """What Q loses for each site that the trusted q leaves unmet."""
    weight: Floats
    guard_weight: Floats
    omega: Floats
    min_accuracy: float
    margin: float
    """How far above `min_accuracy` Q counts a site as met. The guard ignores it."""
    accuracy_term: float
    marginal_term: float
    shortfall_term: float
    max_active: int
    max_power_w: float

    def priced(self, prices: Floats) -> "Problem":
        """Return the problem with (N, 4) prices added to Q."""
        return self._replace(own_value=self.own_value + prices)


def wanted_weights(state: FleetState) -> Floats:
    """Return (S,) the sites' weights. Without best effort, a site that cannot be met gets 0."""
    weight = np.maximum(state.sites.weight, _LEAST_GUARD_WEIGHT)
    if state.rules.limits.best_effort:
        return weight
    return weight * is_met(state, reachable_accuracy(state.warmed_up))


def _needs_warming_up(state: FleetState) -> Bools:
    """Return (S,) the unmet sites that no schedule can meet now, but warm drones could in the next slot.

    A one-slot search would never start on them, so `pose` treats their drones as warm. The gain comes later,
    so their urgency is lowered by 1: at first they win only spare places under K.
    """
    waiting = state.sites.unmet_s > 0
    if not waiting.any():
        return waiting
    now, once_warm = (is_met(state, _accuracy_within_k(fleet)) for fleet in (state, state.warmed_up))
    return waiting & once_warm & ~now


def _accuracy_within_k(state: FleetState) -> Floats:
    """Return (S,) the accuracy from a site's K strongest drones plus its faint ones (all, if S is 1)."""
    coverage, sites = state.coverage, len(state.sites.ids)
    if sites == 1 or state.max_active >= np.bincount(coverage.site, minlength=1).max():
        return reachable_accuracy(state)
    quality = coverage.at(TOP_LEVEL * state.eligible.astype(np.int64))
    strength = quality @ state.omega
    ranked = np.lexsort((-strength, coverage.site))
    site = coverage.site[ranked]
    rank = np.arange(len(site)) - np.searchsorted(site, site)
    strongest = ranked[(rank < state.max_active) | (strength[ranked] < _FAINT)]
    missed = np.ones((sites, 2))
    np.multiply.at(missed, coverage.site[strongest], 1 - quality[strongest])
    accuracy: Floats = (1 - missed) @ state.omega
    return accuracy


def warm_quality(state: FleetState) -> Floats:
    """Return `pose(state).quality` as it would be if every drone were warm."""
    return state.warmed_up.coverage.quality[_usable_pairs(state, wanted_weights(state))]


def _usable_pairs(state: FleetState, wanted: Floats) -> Bools:
    return state.eligible[state.coverage.drone] & (wanted[state.coverage.site] > 0)


def pose(state: FleetState) -> Problem:
    """Return the search problem for `state`, with no prices and full trust."""
    coverage, terms = state.coverage, state.rules.reward
    wanted = wanted_weights(state)
    usable = _usable_pairs(state, wanted)
    urgency = np.minimum(_MAX_URGENCY, 1 + state.sites.unmet_s / URGENCY_S)
    quality = coverage.quality
    if (promised := _needs_warming_up(state)).any():
        quality = np.where(promised[coverage.site, None, None], state.warmed_up.coverage.quality, quality)
        urgency = urgency - promised
    drone, site, quality = coverage.drone[usable], coverage.site[usable], quality[usable]
    site_pairs = np.lexsort((-quality[:, TOP_LEVEL] @ state.omega, site))
    return Problem(
        drone_start=drone.searchsorted(np.arange(len(state.drones.ids) + 1)),
        pair_drone=drone,
        pair_site=site,
        quality=np.ascontiguousarray(quality),
        site_start=site[site_pairs].searchsorted(np.arange(len(wanted) + 1)),
        site_pairs=site_pairs,
        power_w=state.power_w,
        own_value=-cost_per_watt(state) * state.power_w,
        trust=np.ones(state.power_w.shape),
        setbacks=np.zeros((*state.power_w.shape, 2)),
        miss_price=0.0,
        weight=state.sites.weight,
        guard_weight=shares(wanted * urgency),
        omega=state.omega,
        min_accuracy=float(state.rules.limits.min_accuracy),
        margin=0.0,
        accuracy_term=float(terms.accuracy),
        marginal_term=float(terms.marginal),
        shortfall_term=float(terms.shortfall),
        max_active=state.max_active,
        max_power_w=state.max_power_w + ROUNDING / 2,
    )
