"""How many vehicles are present, given those found: less the false ones, plus the missed ones.

Nobody knows how good the detectors really are. So the count is worked out under each of a few hypotheses,
and these are weighed by how well they explain which looks found which vehicles. Shapes have K skills,
F false rates, V candidates and S sites.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.perception.fusion.matching import SAME_TIME_S, Matches, PooledDetections
from cgrdqn.perception.fusion.scene import Scene
from cgrdqn.perception.fusion.views import Views, spread_points

_SKILLS = np.array([0.35, 0.6, 1, 1.7, 3, 8])
"""A look of modelled quality q misses a vehicle with chance (1 - q) ** skill."""
_AS_STATED = 2
_FALSE_PER_HECTARE = np.array([0.002, 0.1, 0.35, 1])
"""In one look, right below the drone."""
_PRIOR = np.outer([0.01, 0.06, 0.8, 0.06, 0.04, 0.03], [0.35, 0.2, 0.3, 0.15])
_LEAST_MISS = 0.02
_FLEET_EVIDENCE = 100
"""What other sites show of the detectors counts for at most this many vehicles."""
_BLIND = 0.15
"""Where a vehicle had less chance than this of being found, the ground counts as unseen."""
_POINTS = 40


@dataclass(frozen=True)
class Candidates:
    """V merged detections, on their sites' maps and at their moments."""

    site: Ints
    place_m: Floats
    velocity_m_s: Floats
    confidence: Floats
    scans: Ints
    inside: Bools
    """It counts for the site."""
    unsure: Bools
    """One of its matches could as well have been another."""


@dataclass(frozen=True)
class CountEstimate:
    real: Floats
    """(V,) the chance that each candidate is a vehicle."""
    vehicles: Floats
    """(S,), as are the rest."""
    variance: Floats
    seen_share: Floats
    searched_share: Floats
    """Of the site's ground."""


class _Trials:
    """E trials: one for each candidate and each view of its site, which found it or did not."""

    def __init__(self, views: Views, detections: PooledDetections, vehicle: Ints, found: Candidates) -> None:
        first_view = np.searchsorted(views.site, found.site)
        many = np.searchsorted(views.site, found.site, "right") - first_view
        shift = first_view - (np.cumsum(many) - many)
        self.candidate = np.repeat(np.arange(len(many)), many)
        self.view = shift[self.candidate] + np.arange(len(self.candidate))
        self.hit = detections.view - shift[vehicle]
        """(D,) each detection's trial."""
        quality = views.chance(self.view, found.place_m[self.candidate, None])[:, 0]
        self.in_sight = -np.expm1(_run_sums(self.candidate, _log_miss_as_stated(quality))) >= _BLIND
        """(V,) it is on searched ground. The rest of a site is filled in, whatever was found there."""
        # What was found was in view, though noise may put it just outside.
        least = np.where(views.framed, views.peak, 0.01 * views.peak)[detections.view]
        quality[self.hit] = np.maximum(quality[self.hit], least)
        self.exposure = np.bincount(self.candidate, quality / views.peak[self.view], len(many))
        """(V,) how many looks from right above the views add up to."""
        self.log_miss = _log_miss(quality)
        """(K, E)"""
        self.log_unseen = _run_sums(self.candidate, self.log_miss)
        """(K, V)"""
        self.seen = -np.expm1(self.log_unseen)


@dataclass(frozen=True)
class _Worth:
    """What each candidate adds to its site's count if it is real, and the variance of that. Both (K, V)."""

    vehicles: Floats
    variance: Floats
    unsure: Floats
    """(S,) how far the count does without matches between drones."""


def count(
    views: Views, detections: PooledDetections, matches: Matches, found: Candidates, scene: Scene
) -> CountEstimate:
    sites, trials = scene.tree.n, _Trials(views, detections, matches.vehicle, found)
    worth = _worth(views, detections, matches, found, scene, trials)
    real, log_fit = _explain(views, detections, matches, found, scene, trials)
    belief = _belief(log_fit, found, 1 - worth.unsure, trials)
    searched, ground_seen = _ground(views, scene)
    area = np.maximum(searched, 1 / _POINTS)

    estimates = _sums(found.site, real * worth.vehicles[:, None], sites) / area
    believed_real = belief[..., found.site] * real
    is_real = believed_real.sum(axis=(0, 1))
    sure = np.bincount(found.site, is_real * found.inside, sites)
    vehicles = np.maximum((belief * estimates).sum(axis=(0, 1)), sure * (1 - worth.unsure))
    ground_share = (belief.sum(axis=1) * ground_seen).sum(axis=0)

    noise = believed_real * (worth.variance[:, None] + (1 - real) * worth.vehicles[:, None] ** 2)
    variance = (
        np.bincount(found.site, noise.sum(axis=(0, 1)), sites) / area**2
        + (belief * (estimates - vehicles) ** 2).sum(axis=(0, 1))
        + vehicles * (1 - area) / area * (1 + 0.25 * vehicles * (1 - area))  # Traffic is not spread evenly.
        + 0.5 * (1 - ground_share) / np.maximum(ground_share, 0.05) ** 2  # Finding none does not prove none.
    )
    # The ground's share stands in where there are too few vehicles to tell.
    seen_share = np.minimum(1, (sure + ground_share) / (vehicles + 1))
    return CountEstimate(is_real, vehicles, variance, seen_share, searched)


def _worth(
    views: Views,
    detections: PooledDetections,
    matches: Matches,
    found: Candidates,
    scene: Scene,
    trials: _Trials,
) -> _Worth:
    """A vehicle that had a chance p of being found stands for 1 / p.

    Wrong matches make two vehicles one. So the more of a site's are unsure, the more weight goes to a
    noisier count that needs none between drones: all their finds over all their chances of a find.
    """
    total, sites, candidate = len(found.site), scene.tree.n, trials.candidate
    glance = np.cumsum(_changes(views.drone) | (np.abs(np.diff(views.time_s, prepend=0)) > SAME_TIME_S))
    begins = _changes(glance[trials.view]) | _changes(candidate)
    chance_of, owner = np.cumsum(begins) - 1, candidate[begins]
    chance = -np.expm1(_run_sums(chance_of, trials.log_miss))
    expected = np.maximum(_run_sums(owner, chance), 0.05)
    taken, one = np.unique(chance_of[trials.hit], return_index=True)
    there = scene.counts_for(detections.site[one], detections.place_m[one])
    finds, finds_inside = np.bincount(owner[taken], None, total), np.bincount(owner[taken], there, total)

    # One matched vehicle more keeps a quiet site, where matches are seldom wrong, from leaning far.
    linked = np.bincount(found.site, finds > 1, sites)
    unsure = np.clip(
        1.5 * (np.bincount(found.site, found.unsure & (finds > 1), sites) - 1) / (linked + 1), 0, 1
    )
    blend, seen = unsure[found.site], np.maximum(trials.seen, 0.05)
    vehicles = trials.in_sight * ((1 - blend) * found.inside / seen + blend * finds_inside / expected)

    scatter = (1 - blend) * (1 - seen) / seen + blend * _run_sums(owner, chance * (1 - chance)) / expected**2
    # A vehicle near the rim, or one seen on both sides of it, may be in or out.
    rim_m = scene.site_radius_m[found.site] - np.hypot(*found.place_m.T)
    within = np.where(found.unsure, finds_inside / finds, ndtr(rim_m / (matches.gate_m / 5)))
    return _Worth(vehicles, vehicles * scatter + within * (1 - within), unsure)


def _explain(
    views: Views,
    detections: PooledDetections,
    matches: Matches,
    found: Candidates,
    scene: Scene,
    trials: _Trials,
) -> tuple[Floats, Floats]:
    """(K, F, V) each: the chance that a candidate is real, and the log likelihood of who found it.

    One that only one look found may be false, the more so if others should have found it, if its
    confidence or its modality's omega is low, and if the site has little traffic.
    """
    vehicle, total, sites = matches.vehicle, len(found.site), scene.tree.n
    lone = found.scans == 1
    rough = np.bincount(found.site, found.inside * np.where(lone, 0.6, 1), sites)
    traffic_per_hectare = (rough + 2) / (np.pi * np.maximum(scene.site_radius_m, 50) ** 2 / 1e4)
    false_odds = _FALSE_PER_HECTARE[:, None] / traffic_per_hectare[found.site]  # (F, V)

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
    as_stated = np.exp(lone * (log_found[_AS_STATED] - log_found))[:, None]
    support = others_miss + false_odds * doubt * as_stated + 1e-300
    any_report = trials.seen[:, None] + false_odds * trials.exposure
    return np.where(lone, others_miss / support, 1), np.log(support / any_report) + log_found[:, None]


def _belief(log_fit: Floats, found: Candidates, trust: Floats, trials: _Trials) -> Floats:
    """(K, F, S) the weight of each hypothesis at each site, from its own evidence and the fleet's."""
    # A candidate that only one look could have found says nothing of the detectors.
    evidence = found.inside * trust[found.site] * np.clip(2 * (trials.exposure - 1), found.scans > 1, 1)
    own = _sums(found.site, log_fit * evidence, len(trust))
    others = (own.sum(axis=2, keepdims=True) - own) * min(1, _FLEET_EVIDENCE / max(1, evidence.sum()))
    belief: Floats = softmax(own + others + np.log(_PRIOR)[..., None], axis=(0, 1))
    return belief


def _ground(views: Views, scene: Scene) -> tuple[Floats, Floats]:
    """(S,) the share of each site that was searched, and (K, S) the mean chance of a find over it."""
    points_m = scene.site_radius_m[views.site, None, None] * spread_points(_POINTS)
    log_miss = _log_miss_as_stated(views.chance(np.arange(len(views.site)), points_m))
    log_unseen = np.zeros((scene.tree.n, _POINTS))
    log_unseen[np.unique(views.site)] = _run_sums(views.site, log_miss.T).T
    seen = -np.expm1(np.multiply.outer(_SKILLS, log_unseen))
    return (seen[_AS_STATED] >= _BLIND).mean(axis=1), seen.mean(axis=2)


def _log_miss_as_stated(quality: Floats) -> Floats:
    return np.log1p(-np.minimum(quality, 1 - _LEAST_MISS))


def _log_miss(quality: Floats) -> Floats:
    """(K, ...)"""
    log_miss: Floats = np.multiply.outer(_SKILLS, _log_miss_as_stated(quality))
    np.maximum(log_miss, np.log(_LEAST_MISS), out=log_miss)
    return log_miss


def _changes(values: Ints) -> Bools:
    return np.diff(values, prepend=-1).astype(np.bool_)


def _run_sums(group: Ints, values: Floats) -> Floats:
    """Adds up the last axis over each run of equal groups."""
    return np.add.reduceat(values, np.flatnonzero(_changes(group)), axis=-1)


def _sums(group: Ints, values: Floats, groups: int) -> Floats:
    """Adds up the last axis by group."""
    rows = values.reshape(int(np.prod(values.shape[:-1])), len(group))
    sums = np.array([np.bincount(group, row, groups) for row in rows], np.float64)
    return sums.reshape(*values.shape[:-1], groups)
