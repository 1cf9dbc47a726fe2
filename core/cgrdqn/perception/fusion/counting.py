"""How many vehicles are present, given those found: less the false ones, plus the missed ones.

Nobody knows how good the detectors really are. So the count is worked out under each of a few hypotheses,
and these are weighed by how well they explain which looks found which vehicles.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.perception.fusion.matching import SAME_TIME_S, Detections, Matches
from cgrdqn.perception.fusion.scene import Scene
from cgrdqn.perception.fusion.views import Views, spread_points

_SKILLS = np.array([0.35, 0.6, 1, 1.7, 3, 8])
"""A look of modelled quality q misses a vehicle with chance (1 - q) ** skill."""
_FALSE_ODDS = np.array([0.002, 0.04, 0.15])
"""False detections for each true one."""
_PRIOR = np.outer([0.01, 0.08, 0.75, 0.08, 0.05, 0.03], [0.5, 0.35, 0.15])
_LEAST_MISS = 0.02
_FLEET_EVIDENCE = 100
"""What other sites show of the detectors counts for at most this many vehicles."""
_BLIND = 0.15
"""Where a vehicle had less chance than this of being found, the ground counts as unseen."""
_POINTS = 48


@dataclass(frozen=True)
class Candidates:
    """V merged detections, on their sites' maps and at their moments."""

    site: Ints
    place_m: Floats
    velocity_m_s: Floats
    confidence: Floats
    looks: Ints
    inside: Bools
    """It counts for the site."""
    guessed: Bools


@dataclass(frozen=True)
class Counts:
    real: Floats
    """(V,) the chance that each candidate is a vehicle."""
    vehicles: Floats
    """(S,), as are the rest."""
    variance: Floats
    seen_share: Floats
    searched_share: Floats
    """Of the site's ground."""


def count(views: Views, detections: Detections, matches: Matches, found: Candidates, scene: Scene) -> Counts:
    sites, total = scene.tree.n, len(found.site)
    # E chances: one for each candidate and each view of its site.
    first_view, many = (
        np.searchsorted(views.site, found.site),
        np.bincount(views.site, None, sites)[found.site],
    )
    start, candidate = np.cumsum(many) - many, np.repeat(np.arange(total), many)
    view = (first_view - start)[candidate] + np.arange(len(candidate))
    hit = (start - first_view)[matches.vehicle] + detections.view
    quality = views.chance(view, found.place_m[candidate, None])[:, 0]
    # What was found was in view, though noise may put it just outside.
    quality[hit] = np.maximum(quality[hit], np.where(views.framed, views.peak, 0.01)[detections.view])
    log_miss = _log_miss(quality)  # (skills, E)
    chance = -np.expm1(log_miss)
    log_unseen = _sums(candidate, log_miss, total)  # (skills, V)
    seen = -np.expm1(log_unseen)

    # A candidate that only one look found may be false, the more so if others should have found it.
    others_miss = np.exp(log_unseen - _sums(matches.vehicle, log_miss[:, hit], total))[:, None]
    doubt = np.bincount(matches.vehicle, _doubt(views, detections, scene), total) * (found.looks == 1)
    support = others_miss + _FALSE_ODDS[:, None] * doubt + 1e-300  # (skills, odds, V)
    real = np.where(found.looks == 1, others_miss / support, 1)
    any_report = seen[:, None] + _FALSE_ODDS[:, None] * _sums(candidate, chance, total)[:, None]
    log_fit = np.log(support / any_report) + _sums(matches.vehicle, np.log(chance[:, hit]), total)[:, None]

    # Guessed matches make looks seem to agree. Where they are common, lean on a count that needs none.
    time_group = np.cumsum(
        (np.diff(views.time_s, prepend=0) > SAME_TIME_S) | (np.diff(views.site, prepend=-1) > 0)
    )
    new_group = (np.diff(time_group[view], prepend=-1) != 0) | (np.diff(candidate, prepend=-1) != 0)
    group, of_group = np.cumsum(new_group) - 1, candidate[new_group]
    group_seen = -np.expm1(_sums(group, log_miss, len(of_group)))
    expected_times = _sums(of_group, group_seen, total)
    sighting, one = np.unique(group[hit], return_index=True)
    there = scene.counts_for(detections.site[one], detections.place_m[one])
    times_inside = np.bincount(of_group[sighting], there, total)
    linked = np.bincount(of_group[sighting], None, total) > 1
    unsure = np.bincount(found.site, found.guessed, sites) / np.maximum(
        1, np.bincount(found.site, linked, sites)
    )
    blend = unsure[found.site]

    searched, ground_seen = _ground(views, scene)
    in_sight = seen[_SKILLS == 1] >= _BLIND
    worth = in_sight * (
        (1 - blend) * found.inside / np.maximum(seen, 0.05)
        + blend * times_inside / np.maximum(expected_times, 0.05)
    )
    area = np.maximum(searched, 1 / _POINTS)
    estimates = _sums(found.site, real * worth[:, None], sites) / area

    evidence = found.inside * (1 - blend)
    own_fit = _sums(found.site, log_fit * evidence, sites)
    # A candidate that only one look could have found tells nothing.
    telling = (evidence * (others_miss[_SKILLS == 1][0, 0] < 0.8) + evidence * (found.looks > 1)).clip(0, 1)
    others_fit = own_fit.sum(axis=2, keepdims=True) - own_fit
    fit = own_fit + others_fit * min(1, _FLEET_EVIDENCE / max(1, telling.sum()))
    belief = softmax(fit + np.log(_PRIOR)[..., None], axis=(0, 1))  # (skills, odds, S)

    believed = belief[..., found.site]
    is_real = (believed * real).sum(axis=(0, 1))
    sure = np.bincount(found.site, is_real * found.inside, sites)
    vehicles = np.maximum((belief * estimates).sum(axis=(0, 1)), sure * (1 - unsure))
    ground_share = (belief.sum(axis=1) * ground_seen).sum(axis=0)

    repeat_noise = (
        _sums(of_group, group_seen * (1 - group_seen), total) / np.maximum(expected_times, 0.05) ** 2
    )
    miss_noise = worth * ((1 - blend) * (1 - seen) / np.maximum(seen, 0.05) + blend * repeat_noise)
    noise = (believed * real * (miss_noise[:, None] + (1 - real) * worth[:, None] ** 2)).sum(axis=(0, 1))
    # A vehicle near the rim, or one seen on both sides of it, may be in or out.
    rim_m = scene.site_radius_m[found.site] - np.hypot(*found.place_m.T)
    within = ndtr(rim_m / (matches.gate_m / 5))
    crossing = times_inside / np.maximum(1, np.bincount(of_group[sighting], None, total))
    within = np.where(found.guessed, crossing, within)
    variance = (
        np.bincount(found.site, noise + is_real * within * (1 - within), sites) / area**2
        + (belief * (estimates - vehicles) ** 2).sum(axis=(0, 1))
        + vehicles * (1 - area) / area * (1 + 0.25 * vehicles * (1 - area))  # Traffic is not spread evenly.
        + 0.5 * (1 - ground_share) / np.maximum(ground_share, 0.05) ** 2  # Finding none does not prove none.
    )
    # The ground's share stands in where there are too few vehicles to tell.
    seen_share = np.minimum(1, (sure + ground_share) / (vehicles + 1))
    return Counts(is_real, vehicles, variance, seen_share, searched)


def _log_miss(quality: Floats) -> Floats:
    """(skills, ...)"""
    log_miss = np.multiply.outer(_SKILLS, np.log1p(-np.minimum(quality, 1 - _LEAST_MISS)))
    return np.maximum(log_miss, np.log(_LEAST_MISS))


def _doubt(views: Views, detections: Detections, scene: Scene) -> Floats:
    """(D,) how much likelier than most each detection is to be false, by its confidence and omega."""
    doubt = (1.05 - detections.confidence) ** 2 / (scene.omega[views.modality[detections.view]] + 0.01)
    relative: Floats = doubt * (len(doubt) / max(doubt.sum(), 1e-9))
    return relative


def _ground(views: Views, scene: Scene) -> tuple[Floats, Floats]:
    """(S,) the share of each site that was searched, and (skills, S) the mean chance of a find over it."""
    points_m = scene.site_radius_m[views.site, None, None] * spread_points(_POINTS)
    quality = np.minimum(views.chance(np.arange(len(views.site)), points_m), 1 - _LEAST_MISS)
    log_unseen = np.zeros((scene.tree.n, _POINTS))
    site, first = np.unique(views.site, return_index=True)
    log_unseen[site] = np.add.reduceat(np.log1p(-quality), first)
    seen = -np.expm1(np.multiply.outer(_SKILLS, log_unseen))
    return (-np.expm1(log_unseen) >= _BLIND).mean(axis=1), seen.mean(axis=2)


def _sums(group: Ints, values: Floats, groups: int) -> Floats:
    """Adds up the last axis by group."""
    rows = values.reshape(int(np.prod(values.shape[:-1])), -1 if len(group) else 0)
    sums = np.array([np.bincount(group, row, groups) for row in rows], np.float64)
    return sums.reshape(*values.shape[:-1], groups)
