"""Finds drones whose counts at a site cannot both be right, and decides which to believe.

Counts are compared on shared ground: each drone's detections are weighted by the other's chance of finding
them, which gives two sums with the same expectation. It needs no matching, which a faulty scan would mislead.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.perception.fusion.matching import PooledDetections
from cgrdqn.perception.fusion.scene import Scene
from cgrdqn.perception.fusion.screening import ScanFault
from cgrdqn.perception.fusion.views import Views, ranks

_EXCESS_RATIO, _EXCESS_ROOTS = 2, 1.7
"""One count exceeds another if it is this many times it, and their square roots are this far apart. The
root of a Poisson count has a standard deviation of 0.5."""
_GENEROUS_SKILL = 3
"""The drone that found more may be better than stated, so its chance of a miss is raised to this power."""
_WORKING = 3
"""A sensor that found this many at a site is not blind: false detections are seldom so many."""
_BLIND_LOG_ODDS = 12
"""An empty scan is suspect if the log odds against missing all of another's vehicles are above this."""
_CLEAR_SHARE = 0.5
"""A witness answers only where it has this share of its best chance, as a real view may end sharply."""
_UNPLACED_SHARE = 0.15
"""A drone of unknown whereabouts may be far off, so it is held to only this share of its strength."""


@dataclass
class Verdicts:
    believed: Bools
    """(W,) whether each view is to be used."""
    faults: dict[int, ScanFault] = field(default_factory=dict)
    """By the drone's number in the views."""


class _Comparison(NamedTuple):
    """Each is (n, n), for a finder in each row and a witness in each column."""

    expected: Floats
    """How many of the finder's vehicles the witness should have found."""
    shared: Floats
    """How many the witness found that the finder could have."""
    log_odds: Floats
    """Minus the log chance that the witness would find none of the finder's vehicles."""


def settle(views: Views, detections: PooledDetections, scene: Scene, flagged: Bools) -> Verdicts:
    """Return which views to believe. `flagged` is (W,), the views of the drones in `scene.flagged`."""
    verdicts, sites = Verdicts(np.ones(len(views.site), np.bool_)), scene.tree.n
    if not len(detections.site):
        return verdicts
    first, many = np.searchsorted(views.site, np.arange(sites)), np.bincount(views.site, None, sites)
    compared = _compare(views, detections, scene, first, many)
    found = np.bincount(detections.view, None, len(views.site))

    witness = np.minimum(first[views.site, None] + np.arange(many.max()), len(found) - 1)
    # A drone has two sensors, whose log odds add up.
    suspect = _exceeds(compared.expected, compared.shared) | (
        (compared.log_odds > _BLIND_LOG_ODDS / 2) & (found[witness] == 0)
    )
    for site in np.unique(views.site[suspect.any(axis=1)]).tolist():
        rows = slice(first[site], first[site] + many[site])
        drones, drone = np.unique(views.drone[rows], return_inverse=True)
        by_drone = _by_drone(_Comparison(*(each[rows, : many[site]] for each in compared)), drone)
        most = np.zeros(len(drones))
        np.maximum.at(most, drone, found[rows])
        usual = 0 if scene.usual_vehicles is None else scene.usual_vehicles[site]
        phantom, blind, doubted = _vote(by_drone, most, usual)
        verdicts.believed[rows] = ~(phantom | blind | doubted)[drone]
        for number in drones[blind].tolist():
            verdicts.faults.setdefault(number, "missed_vehicles")
        for number in drones[phantom].tolist():
            verdicts.faults[number] = "phantom_vehicles"
    if flagged.any():
        for number in views.drone[_unsupported(views, detections, scene, flagged)].tolist():
            verdicts.faults[number] = "phantom_vehicles"
            verdicts.believed[views.drone == number] = False
    return verdicts


def _unsupported(views: Views, detections: PooledDetections, scene: Scene, flagged: Bools) -> Bools:
    """Return (W,) the flagged views that found far more than is usual, and than any unflagged view did."""
    inside = np.hypot(*detections.place_m.T) <= scene.site_radius_m[detections.site]
    found = np.bincount(detections.view[inside], None, len(views.site)).astype(np.float64)
    support = np.zeros(scene.tree.n) if scene.usual_vehicles is None else scene.usual_vehicles.copy()
    np.maximum.at(support, views.site[~flagged], found[~flagged])
    return flagged & _exceeds(found, support[views.site])


def _compare(
    views: Views, detections: PooledDetections, scene: Scene, first: Ints, many: Ints
) -> _Comparison:
    """Return arrays of (W, R): each view as the finder, and the R views of its site as witnesses."""
    placed = ~np.isnan(views.reported_m[:, 0])
    witnesses = replace(
        views,
        origin_m=np.nan_to_num(views.reported_m),
        peak=views.peak * np.where(placed, 1, _UNPLACED_SHARE),
    )
    total, rank = len(views.site), ranks(views.site)
    inside = np.hypot(*detections.place_m.T) <= scene.site_radius_m[detections.site]
    compared = _Comparison(*np.zeros((3, total, many.max())))
    for column in range(many.max()):
        rows = np.flatnonzero(many[detections.site] > column)
        own, other = detections.view[rows], first[detections.site[rows]] + column
        chance = witnesses.chance(other, detections.place_m[rows, None])[:, 0]
        log_miss = np.log1p(-np.minimum(chance, 0.98))
        due = inside[rows] & (chance >= _CLEAR_SHARE * witnesses.peak[other])
        owed = chance * due * views.sure_share[other]
        compared.expected[:, column] = np.bincount(own, owed, total)
        compared.log_odds[:, column] = np.bincount(own, -np.log1p(-np.minimum(owed, 0.98)), total)
        # Here the roles are swapped. A finder that gave no position could have found anything.
        could = np.where(views.has_origin[other], -np.expm1(_GENEROUS_SKILL * log_miss), 1)
        np.add.at(compared.shared, (other, rank[own]), could)
    return compared


def _by_drone(by_view: _Comparison, drone: Ints) -> _Comparison:
    """Return the comparison between drones, each of which is as good as its better sensor."""
    member = drone == np.arange(drone.max() + 1)[:, None]

    def best_row(values: Floats) -> Floats:
        best: Floats = (member[:, :, None] * values).max(axis=1)
        return best

    others = 1 - np.eye(len(member))
    expected, shared = (best_row(best_row(each).T).T * others for each in by_view[:2])
    return _Comparison(expected, shared, best_row(by_view.log_odds @ member.T) * others)


def _vote(compared: _Comparison, found: Floats, usual: float) -> tuple[Bools, Bools, Bools]:
    """Return which of a site's drones see phantoms, which are blind, and which are left out without blame.

    The larger side wins. In a tie, a drone that found some vehicles is believed over one that found far more.
    One that found next to none may be blind or right, so neither is blamed: the higher count stands if it is
    usual for the site, and otherwise neither does.
    """
    exceeds = _exceeds(compared.expected, compared.shared)
    working = found >= _WORKING
    confirms = (compared.expected >= 2) & (compared.shared >= compared.expected / 2) & working
    unseen = (compared.log_odds > _BLIND_LOG_ODDS) & (found == 0) & working[:, None]
    phantom, doubted = np.zeros((2, len(found)), np.bool_)
    for finder in np.flatnonzero(exceeds.any(axis=1)):
        against = exceeds[finder]
        has_witness = (against & working).any()
        allies = (exceeds[:, against].any(axis=1) | (confirms[finder] & ~has_witness)) & ~against
        lead = np.count_nonzero(allies) - np.count_nonzero(against)
        is_usual = not _exceeds(found[finder], np.float64(usual))
        if lead > 0:
            doubted |= against
        elif lead < 0 or has_witness:
            phantom[finder] = True
        else:
            doubted |= against
            doubted[finder] |= not is_usual
    # A few vehicles are too few to exceed none, but they show a drone blind if several others agree on them.
    accuses = (exceeds | unseen) & ~phantom[:, None]
    blind = accuses.sum(axis=0) > max(1, np.count_nonzero(accuses.any(axis=0)))
    return phantom, blind & ~phantom, doubted


def _exceeds(more: Floats, fewer: Floats | np.float64) -> Bools:
    return (more > _EXCESS_RATIO * fewer) & (np.sqrt(more) - np.sqrt(fewer) > _EXCESS_ROOTS)
