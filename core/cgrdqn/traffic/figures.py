"""Fusing one slot's scans into each site's traffic figure, and updating the fusion state."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from statistics import fmean
from typing import NamedTuple

import numpy as np

from cgrdqn.model.settings import MODALITIES
from cgrdqn.perception.fusion import Scene, fuse_and_judge
from cgrdqn.perception.fusion.screening import ScanFault
from cgrdqn.perception.scans import Scan
from cgrdqn.protocol.fleets import FleetSpec
from cgrdqn.protocol.traffic import TrafficFigure
from cgrdqn.traffic.detector_health import with_scores
from cgrdqn.traffic.fusion_state import FusionState


class ScannedSlot(NamedTuple):
    slot: int
    starts_s: float
    scans: list[Scan]
    scene: Scene


class FusedSlot(NamedTuple):
    figures: dict[str, TrafficFigure]
    """By site, for those that were seen."""
    faults: dict[str, ScanFault]
    """By drone, why its scans were set aside."""


def fuse_slot(spec: FleetSpec, scanned: ScannedSlot, fusion: FusionState) -> FusedSlot:
    """Fuse the slot, and update `fusion` in place."""
    figures, time_s = {}, scanned.starts_s
    usual = np.array([fusion.usual_vehicles(site.id, time_s) for site in spec.sites])
    judged = fuse_and_judge(scanned.scans, replace(scanned.scene, usual_vehicles=usual))
    for fused in judged.figures:
        site, vehicles = spec.sites[fused.site], round(fused.vehicles, 1)
        if scanned.slot > fusion.last_slot:
            fusion.note_vehicles(site.id, vehicles, time_s, spec.slot_s)
        figures[site.id] = TrafficFigure(
            slot=scanned.slot,
            time=datetime.fromtimestamp(fused.time_s, UTC),
            vehicles=vehicles,
            low=round(fused.low, 1),
            high=round(fused.high, 1),
            detected=fused.detected,
            speed_m_s=None if fused.speed_m_s is None else round(fused.speed_m_s, 1),
        )
    _note_scores(fusion, judged.used)
    if scanned.slot >= fusion.last_slot:
        fusion.last_slot = scanned.slot
        fusion.rejected = sorted(judged.faults.keys() - {scan.drone for scan in judged.used})
    return FusedSlot(figures, judged.faults)


def _note_scores(fusion: FusionState, scans: list[Scan]) -> None:
    """Add the detections' scores to their own detector's means. A slot that is fused again is added again."""
    for modality in MODALITIES:
        by_drone: defaultdict[str, list[float]] = defaultdict(list)
        for scan in scans:
            if scan.modality == modality and scan.has_scores:
                by_drone[scan.drone] += scan.detections.confidence.tolist()
        if scores := {drone: (fmean(own), len(own)) for drone, own in by_drone.items() if own}:
            fusion.scores[modality] = with_scores(fusion.scores.get(modality, {}), scores, scans[0].time_s)
