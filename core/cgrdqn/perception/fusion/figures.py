"""Fusion's steps (screen, choose views, settle disputes, match, merge, count), and its figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.geodesy import displace
from cgrdqn.perception.fusion.counting import Candidates, CountEstimate, count
from cgrdqn.perception.fusion.disputes import settle
from cgrdqn.perception.fusion.matching import Matches, PooledDetections, gather, match
from cgrdqn.perception.fusion.scene import Scene
from cgrdqn.perception.fusion.screening import ScanFault, screen
from cgrdqn.perception.fusion.views import Views, choose_views, distinct
from cgrdqn.perception.scans import Scan

LEAST_SEEN = 0.3
"""A site gets a figure if this share of its vehicles was probably found..."""
LEAST_SEARCHED = 0.5
"""...and this share of its ground was searched."""
_DEVIATIONS = 1.645
_STANDING_M_S = 1
"""Lower speeds count as 0, or velocity noise would give a car park a flow."""


@dataclass(frozen=True)
class SiteFigure:
    site: int
    vehicles: float
    low: float
    high: float
    """With `low`, a 90 % interval."""
    detected: int
    """Distinct vehicles after merging, before any correction."""
    seen_share: float
    """The expected share of the vehicles present that were detected."""
    time_s: float
    """The site's moment: the time of its best scan, to which the others' detections are moved."""
    speed_m_s: float | None
    """The mean, standing vehicles included. None unless the drones reported most vehicles' velocities."""


@dataclass(frozen=True)
class MergedVehicles:
    """V distinct vehicles."""

    site: Ints
    position: Floats
    """(V, 2) latitude and longitude, at `time_s`."""
    time_s: Floats
    velocity_m_s: Floats
    """(V, 2) north and east; NaN where unknown."""
    confidence: Floats
    """The detectors' mean confidence, with modalities weighted by omega."""
    scans: Ints
    """How many sensors found it."""
    real: Floats
    """The chance that it is not a false detection."""


class Fusion(NamedTuple):
    figures: list[SiteFigure]
    faults: dict[str, ScanFault]
    """By drone, why its scans were set aside."""
    used: list[Scan]
    """The scans that the figures rest on, without their stray detections."""


class _Evidence(NamedTuple):
    """What is believed of a slot's scans."""

    scans: list[Scan]
    views: Views
    detections: PooledDetections
    moment_s: Floats
    faults: dict[str, ScanFault]


def fuse(scans: Sequence[Scan], scene: Scene) -> list[SiteFigure]:
    """Return a figure for each site that one slot's scans saw well enough, in order of site."""
    return fuse_and_judge(scans, scene).figures


def fuse_and_judge(scans: Sequence[Scan], scene: Scene) -> Fusion:
    """Return the figures of `fuse`, with the drones that it found faulty and the scans that it used."""
    evidence = _believed(scans, scene)
    used = [evidence.scans[scan] for scan in np.unique(evidence.views.scan).tolist()]
    return Fusion(_figures(evidence, scene), evidence.faults, used)


def _figures(evidence: _Evidence, scene: Scene) -> list[SiteFigure]:
    candidates, counts = _counted(evidence, scene)
    sites, speed_m_s = scene.tree.n, np.hypot(*candidates.velocity_m_s.T)
    speed_m_s[speed_m_s < _STANDING_M_S] = 0
    detected = np.bincount(candidates.site[candidates.inside], None, sites)
    weight = counts.real * candidates.inside
    timed = np.bincount(candidates.site, weight * ~np.isnan(speed_m_s), sites)
    has_speed = (timed > 0) & (timed >= np.bincount(candidates.site, weight, sites) / 2)
    total_m_s = np.bincount(candidates.site, weight * np.nan_to_num(speed_m_s), sites)

    vehicles, margin = counts.vehicles, _DEVIATIONS * np.sqrt(counts.variance)
    # The truth is a whole number, so each end goes to the nearest one.
    low = np.round(vehicles - margin).clip(0, vehicles)
    high = np.maximum(np.round(vehicles + margin), vehicles)
    known = (counts.seen_share >= LEAST_SEEN) & (counts.searched_share >= LEAST_SEARCHED)
    return [
        SiteFigure(
            site=site,
            vehicles=float(vehicles[site]),
            low=float(low[site]),
            high=float(high[site]),
            detected=int(detected[site]),
            seen_share=float(counts.seen_share[site]),
            time_s=float(evidence.moment_s[site]),
            speed_m_s=float(total_m_s[site] / timed[site]) if has_speed[site] else None,
        )
        for site in np.flatnonzero(known).tolist()
    ]


def merged_vehicles(scans: Sequence[Scan], scene: Scene) -> MergedVehicles:
    """Return the vehicles that `fuse` finds, including those at sites seen too poorly for a figure."""
    evidence = _believed(scans, scene)
    candidates, counts = _counted(evidence, scene)
    kept = candidates.inside
    site = candidates.site[kept]
    return MergedVehicles(
        site=site,
        position=displace(scene.site_position[site], candidates.place_m[kept]),
        time_s=evidence.moment_s[site],
        velocity_m_s=candidates.velocity_m_s[kept],
        confidence=candidates.confidence[kept],
        scans=candidates.scans[kept],
        real=counts.real[kept],
    )


def _believed(scans: Sequence[Scan], scene: Scene) -> _Evidence:
    """Choose the views, without what is impossible or outvoted.

    A drone that sees phantoms is believed at no site. The views are then chosen again, since it may have
    displaced others.
    """
    kept, faults = screen(distinct(scans), scene)
    for is_last in (False, True):
        views, moment_s = choose_views(kept, scene)
        detections = gather(kept, views, moment_s, scene)
        flagged = np.array([scan.drone in scene.flagged for scan in kept], np.bool_)[views.scan]
        verdicts = settle(views, detections, scene, flagged)
        scan_of = dict(zip(views.drone.tolist(), views.scan.tolist(), strict=True))
        found = {kept[scan_of[drone]].drone: fault for drone, fault in verdicts.faults.items()}
        phantoms = {drone: fault for drone, fault in found.items() if fault == "phantom_vehicles"}
        if is_last or not phantoms:
            break
        faults |= phantoms
        kept = [scan for scan in kept if scan.drone not in phantoms]
    if not verdicts.believed.all():
        views = views[verdicts.believed]
        detections = gather(kept, views, moment_s, scene)
    return _Evidence(kept, views, detections, moment_s, faults | found)


def _counted(evidence: _Evidence, scene: Scene) -> tuple[Candidates, CountEstimate]:
    views, detections = evidence.views, evidence.detections
    matches = match(detections)
    candidates = _merge(views, detections, matches, scene)
    return candidates, count(views, detections, matches, candidates, scene)


def _merge(views: Views, detections: PooledDetections, matches: Matches, scene: Scene) -> Candidates:
    vehicle, time_s = matches.vehicle, detections.time_s
    scans = np.bincount(vehicle)
    omega = scene.omega[views.modality[detections.view]] + 1e-9

    def mean(values: Floats, weight: Floats) -> Floats:
        total = np.bincount(vehicle, weight)
        sums = np.column_stack([np.bincount(vehicle, weight * column) for column in np.nan_to_num(values).T])
        return sums / np.where(total > 0, total, np.nan)[:, None]

    guessed = np.bincount(vehicle, matches.guessed) > 0
    # The nearer in time a detection is, the less a wrong or unknown velocity has moved it.
    weight = omega / (1 + (np.where(guessed[vehicle], 30, 1) * time_s) ** 2)
    velocity_m_s = mean(detections.velocity_m_s, weight * ~np.isnan(detections.velocity_m_s[:, 0]))
    place_m = mean(detections.place_m - np.nan_to_num(velocity_m_s)[vehicle] * time_s[:, None], weight)
    site = np.zeros(len(scans), np.int64)
    site[vehicle] = detections.site
    confidence = mean(detections.confidence[:, None], omega)[:, 0]
    ambiguous = guessed | (np.bincount(vehicle, matches.contested) > 0)
    inside = scene.counts_for(site, place_m)
    return Candidates(site, place_m, velocity_m_s, confidence, scans, inside, ambiguous)
