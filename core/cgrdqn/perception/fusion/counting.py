"""Estimates the vehicles present from those detected, correcting for false detections and for misses.

The detectors' true quality is unknown, so this is Bayesian model averaging: the count is worked out under
each pair of a skill and a false-detection rate, weighted by how well that pair explains which scans found
which vehicles. Shapes have K skills, F false rates, V candidates and S sites. A site's moment is the time
of its best view, which its count is for.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.perception.fusion.matching import SAME_TIME_S, Matches, PooledDetections
from cgrdqn.perception.fusion.scene import Scene
from cgrdqn.perception.fusion.views import Views, spread_points

_SKILLS = np.array([0.35, 0.6, 1, 1.7, 3, 8])
"""A scan of modelled quality q misses a vehicle with chance (1 - q) ** skill."""
_STATED_SKILL_INDEX = 2
"""The index of skill 1: a detector exactly as good as the model states."""
_FALSE_PER_HECTARE = np.array([0.002, 0.1, 0.35, 1])
"""False detections in one scan, right below the drone."""
_PRIOR = np.outer([0.01, 0.06, 0.8, 0.06, 0.04, 0.03], [0.35, 0.2, 0.3, 0.15])
_LEAST_MISS = 0.02
_FLEET_EVIDENCE = 100
"""Evidence about the detectors from other sites counts as at most this many vehicles."""
_BLIND = 0.15
"""Where a vehicle had less chance than this of being found, the ground counts as unseen."""
_POINTS = 40


@dataclass(frozen=True)
class Candidates:
    """V possible vehicles, each merged from its detections, and placed where it was at its site's moment."""

    site: Ints
    place_m: Floats
    velocity_m_s: Floats
    confidence: Floats
    scans: Ints
    inside: Bools
    """Whether it is within the site's radius, and belongs to no nearer site."""
    ambiguous: Bools
    """Whether any match between its detections was ambiguous."""


@dataclass(frozen=True)
class CountEstimate:
    real: Floats
    """(V,) the chance that each candidate is a vehicle."""
    vehicles: Floats
    """(S,), as are the rest."""
    variance: Floats
    seen_share: Floats
    """The share of `vehicles` that was detected. The rest is inferred."""
    searched_share: Floats
    """The share of the site's ground that was searched."""


class _Trials:
    """E Bernoulli trials: one for each candidate and each view of its site, which found it or missed it."""

    def __init__(
        self, views: Views, detections: PooledDetections, vehicle: Ints, candidates: Candidates
    ) -> None:
        first_view = np.searchsorted(views.site, candidates.site)
        many = np.searchsorted(views.site, candidates.site, "right") - first_view
        shift = first_view - (np.cumsum(many) - many)
        self.candidate = np.repeat(np.arange(len(many)), many)
        self.view = shift[self.candidate] + np.arange(len(self.candidate))
        self.hit = detections.view - shift[vehicle]
        """(D,) each detection's trial."""
        quality = views.chance(self.view, candidates.place_m[self.candidate, None])[:, 0]
        self.in_sight = -np.expm1(_run_sums(self.candidate, _log_miss_as_stated(quality))) >= _BLIND
        """(V,) whether it is on searched ground. The count for the rest of a site is extrapolated."""
        # What was found was in view, though noise may put it just outside.
        least = np.where(views.has_footprint, views.peak, 0.01 * views.peak)[detections.view]
        quality[self.hit] = np.maximum(quality[self.hit], least)
        self.exposure = np.bincount(self.candidate, quality / views.peak[self.view], len(many))
        """(V,) its views' total quality, in units of one scan from right above."""
        self.log_miss = _log_miss(quality)
        """(K, E)"""
        self.log_unseen = _run_sums(self.candidate, self.log_miss)
        """(K, V)"""
        self.seen = -np.expm1(self.log_unseen)


@dataclass(frozen=True)
class _Weights:
    """What each candidate adds to its site's count if it is real, and the variance of that. Both (K, V)."""

    vehicles: Floats
    variance: Floats
    unmatched_blend: Floats
    """(S,) the weight, from 0 to 1, of the estimate that needs no matching between drones."""


def count(
    views: Views, detections: PooledDetections, matches: Matches, candidates: Candidates, scene: Scene
) -> CountEstimate:
    sites, trials = scene.tree.n, _Trials(views, detections, matches.vehicle, candidates)
    weights = _weights(views, detections, matches, candidates, scene, trials)
    real, log_fit = _real_or_false(views, detections, matches, candidates, scene, trials)
    belief = _belief(log_fit, candidates, 1 - weights.unmatched_blend, trials)
    searched, ground_seen = _ground(views, scene)
    area = np.maximum(searched, 1 / _POINTS)

    estimates = _sums(candidates.site, real * weights.vehicles[:, None], sites) / area
    believed_real = belief[..., candidates.site] * real
    is_real = believed_real.sum(axis=(0, 1))
    detected = np.bincount(candidates.site, is_real * candidates.inside, sites)
    vehicles = np.maximum((belief * estimates).sum(axis=(0, 1)), detected * (1 - weights.unmatched_blend))
    ground_share = (belief.sum(axis=1) * ground_seen).sum(axis=0)

    noise = believed_real * (weights.variance[:, None] + (1 - real) * weights.vehicles[:, None] ** 2)
    variance = (
        np.bincount(candidates.site, noise.sum(axis=(0, 1)), sites) / area**2
        + (belief * (estimates - vehicles) ** 2).sum(axis=(0, 1))
        + vehicles * (1 - area) / area * (1 + 0.25 * vehicles * (1 - area))  # Traffic is not spread evenly.
        + 0.5 * (1 - ground_share) / np.maximum(ground_share, 0.05) ** 2  # Finding none does not prove none.
    )
    # The ground's share stands in where there are too few vehicles to tell.
    seen_share = np.minimum(1, (detected + ground_share) / (vehicles + 1))
    return CountEstimate(is_real, vehicles, variance, seen_share, searched)


def _weights(
    views: Views,
    detections: PooledDetections,
    matches: Matches,
    candidates: Candidates,
    scene: Scene,
    trials: _Trials,
) -> _Weights:
    """Return Horvitz-Thompson weights: a vehicle found with probability p counts as 1 / p.

    A wrong match merges two vehicles. So where many matches are ambiguous, weight shifts to a noisier
    estimate that needs no matching between drones: their detections over their summed chances of detection.
    """
    total, sites, candidate = len(candidates.site), scene.tree.n, trials.candidate
    # A pass is what one drone's sensors saw at one time. A chance is one pass over one candidate.
    pass_of_view = np.cumsum(_changes(views.drone) | (np.abs(np.diff(views.time_s, prepend=0)) > SAME_TIME_S))
    begins = _changes(pass_of_view[trials.view]) | _changes(candidate)
    chance_index, owner = np.cumsum(begins) - 1, candidate[begins]
    chance = -np.expm1(_run_sums(chance_index, trials.log_miss))
    expected = np.maximum(_run_sums(owner, chance), 0.05)
    taken, one = np.unique(chance_index[trials.hit], return_index=True)
    there = scene.counts_for(detections.site[one], detections.place_m[one])
    finds, finds_inside = np.bincount(owner[taken], None, total), np.bincount(owner[taken], there, total)

    # The 1 added to `linked` keeps the blend small at a quiet site, where matches are seldom wrong.
    linked = np.bincount(candidates.site, finds > 1, sites)
    ambiguous = np.bincount(candidates.site, candidates.ambiguous & (finds > 1), sites)
    unmatched_blend = np.clip(1.5 * (ambiguous - 1) / (linked + 1), 0, 1)
    blend, seen = unmatched_blend[candidates.site], np.maximum(trials.seen, 0.05)
    vehicles = trials.in_sight * ((1 - blend) * candidates.inside / seen + blend * finds_inside / expected)

    scatter = (1 - blend) * (1 - seen) / seen + blend * _run_sums(owner, chance * (1 - chance)) / expected**2
    # A vehicle near the rim, or one seen on both sides of it, may be in or out.
    rim_m = scene.site_radius_m[candidates.site] - np.hypot(*candidates.place_m.T)
    within = np.where(candidates.ambiguous, finds_inside / finds, ndtr(rim_m / (matches.gate_m / 5)))
    return _Weights(vehicles, vehicles * scatter + within * (1 - within), unmatched_blend)


def _real_or_false(
    views: Views,
    detections: PooledDetections,
    matches: Matches,
    candidates: Candidates,
    scene: Scene,
    trials: _Trials,
) -> tuple[Floats, Floats]:
    """Return, both (K, F, V), the chance that a candidate is real and the log likelihood of its detections.

    A candidate that only one scan found may be false. That is likelier if other scans should have found it,
    if its confidence or omega (its modality's weight in this weather) is low, and if traffic is light.
    """
    vehicle, total, sites = matches.vehicle, len(candidates.site), scene.tree.n
    lone = candidates.scans == 1
    rough = np.bincount(candidates.site, candidates.inside * np.where(lone, 0.6, 1), sites)
    traffic_per_hectare = (rough + 2) / (np.pi * np.maximum(scene.site_radius_m, 50) ** 2 / 1e4)
    false_odds = _FALSE_PER_HECTARE[:, None] / traffic_per_hectare[candidates.site]  # (F, V)

    doubt = (1.05 - detections.confidence) ** 3 / np.sqrt(scene.omega[views.modality[detections.view]] + 0.01)
    for kind in np.unique(detections.kind):  # Each kind of detector has its own scale of confidence.
        own = detections.kind == kind
        firm = own & ~lone[vehicle]
        doubt[own] *= (firm.sum() + 1) / (doubt[firm].sum() + doubt[own].mean() + 1e-9)
    doubt = np.bincount(vehicle, doubt / views.peak[detections.view], total) * lone

    log_own_miss = trials.log_miss[:, trials.hit]
    others_miss = np.exp(trials.log_unseen - _sums(vehicle, log_own_miss, total))[:, None]
    log_found = _sums(vehicle, np.log(-np.expm1(log_own_miss)), total)
    # False detections come no more often from a detector that finds more.
    as_stated = np.exp(lone * (log_found[_STATED_SKILL_INDEX] - log_found))[:, None]
    support = others_miss + false_odds * doubt * as_stated + 1e-300
    any_report = trials.seen[:, None] + false_odds * trials.exposure
    return np.where(lone, others_miss / support, 1), np.log(support / any_report) + log_found[:, None]


def _belief(log_fit: Floats, candidates: Candidates, trust: Floats, trials: _Trials) -> Floats:
    """Return (K, F, S) the posterior of each hypothesis at each site, given its own and others' evidence."""
    # A candidate that only one scan could have found says nothing of the detectors.
    evidence = (
        candidates.inside
        * trust[candidates.site]
        * np.clip(2 * (trials.exposure - 1), candidates.scans > 1, 1)
    )
    own = _sums(candidates.site, log_fit * evidence, len(trust))
    others = (own.sum(axis=2, keepdims=True) - own) * min(1, _FLEET_EVIDENCE / max(1, evidence.sum()))
    belief: Floats = softmax(own + others + np.log(_PRIOR)[..., None], axis=(0, 1))
    return belief


def _ground(views: Views, scene: Scene) -> tuple[Floats, Floats]:
    """Return (S,) the share of each site that was searched, and (K, S) the mean chance of detection in it."""
    points_m = scene.site_radius_m[views.site, None, None] * spread_points(_POINTS)
    log_miss = _log_miss_as_stated(views.chance(np.arange(len(views.site)), points_m))
    log_unseen = np.zeros((scene.tree.n, _POINTS))
    log_unseen[np.unique(views.site)] = _run_sums(views.site, log_miss.T).T
    seen = -np.expm1(np.multiply.outer(_SKILLS, log_unseen))
    return (seen[_STATED_SKILL_INDEX] >= _BLIND).mean(axis=1), seen.mean(axis=2)


def _log_miss_as_stated(quality: Floats) -> Floats:
    return np.log1p(-np.minimum(quality, 1 - _LEAST_MISS))


def _log_miss(quality: Floats) -> Floats:
    """Return (K, ...) the log chance of a miss under each skill."""
    log_miss: Floats = np.multiply.outer(_SKILLS, _log_miss_as_stated(quality))
    np.maximum(log_miss, np.log(_LEAST_MISS), out=log_miss)
    return log_miss


def _changes(values: Ints) -> Bools:
    return np.diff(values, prepend=-1).astype(np.bool_)


def _run_sums(group: Ints, values: Floats) -> Floats:
    """Return the sums of the last axis over each run of equal groups."""
    return np.add.reduceat(values, np.flatnonzero(_changes(group)), axis=-1)


def _sums(group: Ints, values: Floats, groups: int) -> Floats:
    """Return the sums of the last axis by group."""
    rows = values.reshape(int(np.prod(values.shape[:-1])), len(group))
    sums = np.array([np.bincount(group, row, groups) for row in rows], np.float64)
    return sums.reshape(*values.shape[:-1], groups)
