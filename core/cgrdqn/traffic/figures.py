"""Fusing one slot's scans into each site's traffic figure, and updating the fusion state."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from statistics import fmean
from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.model.settings import MODALITIES
from cgrdqn.perception.fusion import Scene, fuse_and_judge
from cgrdqn.perception.fusion.screening import ScanFault
from cgrdqn.perception.scans import Scan
from cgrdqn.protocol.fleets import FleetSpec
from cgrdqn.protocol.traffic import TrafficFigure
from cgrdqn.traffic.detector_health import with_scores
from cgrdqn.traffic.flow import flow_vph
from cgrdqn.traffic.fusion_state import FusionState, SiteMemory


class ScannedSlot(NamedTuple):
    slot: int
    starts_s: float
    scans: list[Scan]
    scene: Scene
    earlier: Mapping[str, TrafficFigure]
    """By site, the figures fused before a late scan arrived. The new ones replace them."""


class FusedSlot(NamedTuple):
    figures: dict[str, TrafficFigure]
    """By site, for those that were seen."""
    faults: dict[str, ScanFault]
    """By drone, why its scans were set aside."""
    used: list[Scan]


def fuse_slot(spec: FleetSpec, scanned: ScannedSlot, fusion: FusionState) -> FusedSlot:
    """Fuse the slot, and update `fusion` in place."""
    figures, time_s = {}, scanned.starts_s
    scene = replace(scanned.scene, usual_vehicles=_usual_vehicles(spec, fusion, time_s))
    judged = fuse_and_judge(scanned.scans, scene)
    for fused in judged.figures:
        site, vehicles = spec.sites[fused.site], round(fused.vehicles, 1)
        speed_m_s = None if fused.speed_m_s is None else round(fused.speed_m_s, 1)
        flow, basis = flow_vph(vehicles, speed_m_s, site.radius_m, site.dwell_s)
        memory = fusion.sites.get(site.id, SiteMemory()).with_flow(time_s, flow, spec.slot_s)
        if was := scanned.earlier.get(site.id):
            flow_was, _ = flow_vph(was.vehicles, was.speed_m_s, site.radius_m, site.dwell_s)
            memory = memory.with_flow(time_s, flow_was, -spec.slot_s)
        fusion.sites[site.id] = memory
        figures[site.id] = TrafficFigure(
            slot=scanned.slot,
            time=datetime.fromtimestamp(fused.time_s, UTC),
            vehicles=vehicles,
            low=round(fused.low, 1),
            high=round(fused.high, 1),
            detected=fused.detected,
            speed_m_s=speed_m_s,
            flow_vph=round(memory.flow.mean),
            flow_from=basis,
        )
    _note_scores(fusion, judged.used)
    if scanned.slot >= fusion.last_slot:
        fusion.last_slot = scanned.slot
        fusion.rejected = sorted(judged.faults.keys() - {scan.drone for scan in judged.used})
    return FusedSlot(figures, judged.faults, judged.used)


def _usual_vehicles(spec: FleetSpec, fusion: FusionState, time_s: float) -> Floats:
    """Return (S,) the vehicles that each site's recent flow puts in it, by Little's law."""
    return np.array([fusion.flow_vph(s.id, s.traffic_vph, time_s) * s.dwell_s / 3600 for s in spec.sites])


def _note_scores(fusion: FusionState, scans: list[Scan]) -> None:
    """Add the detections' scores to their own detector's means. A slot that is fused again is added again."""
    for modality in MODALITIES:
        by_drone: defaultdict[str, list[float]] = defaultdict(list)
        for scan in scans:
            if scan.modality == modality:
                by_drone[scan.drone] += scan.detections.confidence.tolist()
        if scores := {drone: (fmean(own), len(own)) for drone, own in by_drone.items() if own}:
            fusion.scores[modality] = with_scores(fusion.scores.get(modality, {}), scores, scans[0].time_s)
