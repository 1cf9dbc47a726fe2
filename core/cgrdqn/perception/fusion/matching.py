"""Data association: decides which detections are of the same vehicle.

Matching is greedy nearest-neighbour within a gate. Each round matches one scan of every site at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.spatial import KDTree

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.geodesy import earth_centred
from cgrdqn.perception.fusion.scene import Scene
from cgrdqn.perception.fusion.views import Views, ranks
from cgrdqn.perception.scans import Scan

SAME_TIME_S = 0.05
_TOP_SPEED_M_S = 35
_ACCELERATION_M_S2 = 3
_GATE_M = 4.5
"""The greatest distance between two detections of one vehicle, until the scans' scatter has been measured."""
_GATE_RANGE_M = 1.5, 9
_GATE_OVER_MEDIAN = 3.2
_LEAST_FRAMED_CONFIDENCE = np.array([0, 0.9])
"""The least confidence kept from a raw frame, by modality. Below it, PointNet finds mostly clutter."""
_PILOT_DETECTIONS = 600
_CANDIDATES = 3
_SITE_SPACING_M = 1e5
"""The sites' maps are laid side by side, so that one search serves all."""


@dataclass(frozen=True)
class PooledDetections:
    """D detections on their sites' maps, ordered by site."""

    view: Ints
    site: Ints
    drone: Ints
    kind: Ints
    """The kind of detector: 0 for a drone's own, and otherwise 1 more than the frame's modality."""
    turn: Ints
    """The round in which its scan is matched."""
    time_s: Floats
    """Relative to the site's moment."""
    place_m: Floats
    """(D, 2)"""
    velocity_m_s: Floats
    """(D, 2), NaN where unknown."""
    confidence: Floats

    def __getitem__(self, rows: Bools | slice) -> "PooledDetections":
        return PooledDetections(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Matches:
    vehicle: Ints
    """(D,) each detection's vehicle, numbered from 0."""
    guessed: Bools
    """(D,) whether it was matched beyond the gate, only because the vehicle could have driven there."""
    contested: Bools
    """(D,) whether another vehicle was within the gate too."""
    gate_m: float


def gather(scans: Sequence[Scan], views: Views, moment_s: Floats, scene: Scene) -> PooledDetections:
    """Return the views' detections that are in their site, or could be at the site's moment."""
    used, of_view = np.unique(views.scan, return_inverse=True)
    found = [scans[scan].detections for scan in used.tolist()]
    size = np.array([len(each.position) for each in found], np.int64)
    start = np.cumsum(size) - size
    points_m = earth_centred(np.concatenate([np.zeros((0, 2)), *(each.position for each in found)]))
    confidence = np.concatenate([np.zeros(0), *(each.confidence for each in found)])
    tracks = np.array([each.velocity_m_s is not None for each in found], np.bool_)
    velocity_m_s = np.full((len(confidence), 2), np.nan)
    velocity_m_s[np.repeat(tracks, size)] = np.concatenate(
        [np.zeros((0, 2)), *(each.velocity_m_s for each in found if each.velocity_m_s is not None)]
    )
    timed = np.isfinite(velocity_m_s[:, 0] + velocity_m_s[:, 1])
    velocity_m_s[~timed] = np.nan

    # Scans with velocities go first, so that their vehicles can be carried to the others' times.
    tracks = np.bincount(np.repeat(np.arange(len(size)), size), timed, len(size)) > 0
    turn = np.empty_like(views.site)
    turn[np.lexsort((~tracks[of_view], views.site))] = ranks(views.site)

    view = np.repeat(np.arange(len(of_view)), size[of_view])
    index = np.arange(len(view)) - np.repeat(np.cumsum(size[of_view]) - size[of_view], size[of_view])
    row, site = start[of_view[view]] + index, views.site[view]
    time_s = (views.time_s - moment_s[views.site])[view]
    place_m = scene.on_map(site, np.nan_to_num(points_m, posinf=0, neginf=0)[row])
    place_m[:, 0] += 1e-6 * index  # A search tree cannot split points that coincide.
    margin_m = _GATE_RANGE_M[1] + _TOP_SPEED_M_S / 2 * np.abs(time_s)
    near = np.hypot(*place_m.T) <= scene.site_radius_m[site] + margin_m
    confidence = np.nan_to_num(confidence).clip(0, 1)
    near &= confidence[row] >= (_LEAST_FRAMED_CONFIDENCE[views.modality] * views.has_footprint)[view]
    view, row = view[near], row[near]
    return PooledDetections(
        view,
        site[near],
        views.drone[view],
        (views.has_footprint * (1 + views.modality))[view],
        turn[view],
        time_s[near],
        place_m[near],
        velocity_m_s[row],
        confidence[row],
    )


def match(detections: PooledDetections) -> Matches:
    """Return the matches. A pilot on the first sites measures scatter, and the worst kind sets the gate."""
    pilot = detections[:_PILOT_DETECTIONS]
    apart_m = _match_within(pilot, _GATE_M * 1.3)[1]
    told = ~np.isnan(apart_m)
    by_kind = (_gate_m(apart_m[told & (pilot.kind == kind)]) for kind in np.unique(pilot.kind[told]))
    return _match_within(detections, max(by_kind, default=_GATE_M))[0]


def _gate_m(apart_m: Floats) -> float:
    trust = len(apart_m) / (len(apart_m) + 3)
    measured_m = _GATE_OVER_MEDIAN * float(np.median(apart_m))
    return float(np.clip(trust * measured_m + (1 - trust) * _GATE_M, *_GATE_RANGE_M))


def _match_within(detections: PooledDetections, gate_m: float) -> tuple[Matches, Floats]:
    """Return the matches, and (D,) each detection's distance from other drones' estimate of it, or NaN."""
    total, vehicles = len(detections.site), 0
    vehicle, guessed, apart_m = np.zeros(total, np.int64), np.zeros(total, np.bool_), np.full(total, np.nan)
    contested = np.zeros(total, np.bool_)
    seen_m = detections.place_m + np.outer(detections.site, [_SITE_SPACING_M, 0])
    # Of each vehicle so far:
    site, time_s, weight = np.zeros(total, np.int64), np.zeros(total), np.ones(total)
    place_m, velocity_m_s = np.zeros((2, total, 2))
    finder = np.zeros(total, np.int64)

    for turn in np.unique(detections.turn):
        rows = np.flatnonzero(detections.turn == turn)
        now_s = np.full(detections.site[-1] + 1, np.nan)
        now_s[detections.site[rows]] = detections.time_s[rows]
        known = np.flatnonzero(~np.isnan(now_s[site[:vehicles]]))
        gap_s, blind = now_s[site[known]] - time_s[known], np.isnan(velocity_m_s[known, 0])
        expected_m = place_m[known] + np.nan_to_num(velocity_m_s[known]) * gap_s[:, None]
        gap_s = np.abs(gap_s)

        partner, contested[rows] = _pair_up(seen_m[rows], expected_m, np.full(len(known), gate_m))
        firm = partner >= 0
        row, same = rows[firm], partner[firm]
        telling = (finder[known[same]] != detections.drone[row]) & (~blind | (gap_s <= SAME_TIME_S))[same]
        apart_m[row[telling]] = np.hypot(*(seen_m[row] - expected_m[same])[telling].T)
        free = gap_s > 0
        free[partner[firm]] = False
        spare = np.flatnonzero(free)
        drift_m = np.where(blind, _TOP_SPEED_M_S, _ACCELERATION_M_S2 * gap_s / 2) * gap_s
        second = _pair_up(seen_m[rows[~firm]], expected_m[spare], gate_m + drift_m[spare])[0]
        partner[~firm] = np.append(spare, -1)[second]

        old, partner, firm = partner >= 0, partner[partner >= 0], firm[partner >= 0]
        row, same = rows[old], known[partner]
        vehicle[row], guessed[row] = same, ~firm & blind[partner] & (gap_s[partner] > SAME_TIME_S)
        weight[same] = np.where(firm & (gap_s[partner] <= SAME_TIME_S), weight[same], firm * 0.5) + 1
        place_m[same] = expected_m[partner] + (seen_m[row] - expected_m[partner]) / weight[same, None]
        vehicle[rows[~old]] = fresh = vehicles + np.arange(np.count_nonzero(~old))
        site[fresh], place_m[fresh] = detections.site[rows[~old]], seen_m[rows[~old]]
        velocity_m_s[fresh] = np.nan
        finder[fresh], vehicles = detections.drone[rows[~old]], vehicles + len(fresh)
        time_s[vehicle[rows]] = detections.time_s[rows]
        timed = rows[~np.isnan(detections.velocity_m_s[rows, 0])]
        velocity_m_s[vehicle[timed]] = detections.velocity_m_s[timed]
    return Matches(vehicle, guessed, contested, gate_m), apart_m


def _pair_up(seen_m: Floats, expected_m: Floats, reach_m: Floats) -> tuple[Ints, Bools]:
    """Return (n,) each seen point's partner among the expected (or -1), and whether several were in reach.

    Pairs are one to one, chosen greedily with the closest first.
    """
    partner = np.full(len(seen_m), -1)
    if not len(seen_m) or not len(expected_m):
        return partner, partner >= 0
    # An exact search of a dense clump would visit all of it for each point.
    distance_m, near = KDTree(expected_m, balanced_tree=False).query(
        seen_m, _CANDIDATES, eps=0.05, distance_upper_bound=reach_m.max()
    )
    seen, column = np.nonzero(distance_m <= np.append(reach_m, -1)[near])
    order = np.argsort(np.asarray(distance_m)[seen, column], kind="stable")
    seen, expected = seen[order], np.asarray(near)[seen, column][order]
    taken, had_choice = np.zeros(len(expected_m), np.bool_), np.bincount(seen, None, len(seen_m)) > 1
    for _ in range(2 * _CANDIDATES):
        if not len(seen):
            break
        closest = _is_first(seen, len(seen_m)) & _is_first(expected, len(expected_m))
        partner[seen[closest]], taken[expected[closest]] = expected[closest], True
        left = (partner[seen] < 0) & ~taken[expected]
        seen, expected = seen[left], expected[left]
    return partner, had_choice


def _is_first(values: Ints, limit: int) -> Bools:
    first, place = np.full(limit, len(values)), np.arange(len(values))
    np.minimum.at(first, values, place)
    is_first: Bools = first[values] == place
    return is_first
