"""Fusing one slot's scans into each site's traffic figure, and updating the fusion state."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from cgrdqn.model.settings import MODALITIES
from cgrdqn.perception.fusion import Scene, fuse
from cgrdqn.perception.scans import Scan
from cgrdqn.protocol.fleets import FleetSpec
from cgrdqn.protocol.traffic import TrafficFigure
from cgrdqn.traffic.flow import flow_vph
from cgrdqn.traffic.fusion_state import FusionState, SiteMemory


class ScannedSlot(NamedTuple):
    slot: int
    starts_s: float
    scans: list[Scan]
    scene: Scene
    earlier: Mapping[str, TrafficFigure]
    """By site, the figures fused before a late scan arrived. The new ones replace them."""


def fuse_slot(spec: FleetSpec, scanned: ScannedSlot, fusion: FusionState) -> dict[str, TrafficFigure]:
    """Return a figure for each site that was seen, and update `fusion` in place."""
    figures, time_s = {}, scanned.starts_s
    for fused in fuse(scanned.scans, scanned.scene):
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
    _note_confidence(fusion, scanned.scans)
    fusion.last_slot = max(fusion.last_slot, scanned.slot)
    return figures


def _note_confidence(fusion: FusionState, scans: list[Scan]) -> None:
    """Add the detections' scores to their modality's mean. A slot that is fused again is added again."""
    for modality in MODALITIES:
        scores = np.concatenate([[], *(s.detections.confidence for s in scans if s.modality == modality)])
        if len(scores):
            fusion.note_confidence(modality, float(scores.mean()), len(scores), scans[0].time_s)
