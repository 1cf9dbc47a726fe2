"""Fusing each ended slot's scans into traffic figures, in a loop that delays no decision."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from cgrdqn.errors import NotFoundError, UnavailableError
from cgrdqn.model.arrays import Floats
from cgrdqn.model.settings import MODALITIES, TOP_LEVEL, Modality, Sensing
from cgrdqn.model.state import omega_of
from cgrdqn.perception.fusion import Scene
from cgrdqn.perception.scans import Detections, Scan
from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn.protocol.faults import FaultKind
from cgrdqn.protocol.reports import Report
from cgrdqn.protocol.traffic import TrafficFigure
from cgrdqn.traffic.figures import ScannedSlot, fuse_slot
from cgrdqn_service.fleet import Drone, Fleet
from cgrdqn_service.store import Store
from cgrdqn_service.store.history import Span
from cgrdqn_service.store.inputs import Inputs
from cgrdqn_service.store.perception.scans import Fused, StoredScan, scans_in
from cgrdqn_service.store.scripts import UnfusedSlot

log = logging.getLogger(__name__)

_INFLATING = ("phantom_vehicles", "impossible_scan")


class _Context(NamedTuple):
    """What fusing a slot needs besides its scans."""

    decision: Iterable[tuple[SlotSchedule, Inputs]]
    """The slot's schedule and inputs. Empty if it had no schedule."""
    heard: list[Drone]
    """If it had none, the drones as they last reported."""


class _Drone(NamedTuple):
    """A drone as its slot's decision knew it, or else as it last reported."""

    strength: float
    """The factor that scales the slot's confidence."""
    sensors: Sequence[Modality]
    position: tuple[float, float] | None
    sure_share: float = 1
    """Of that strength. With no command to sense, only the level that it was last known to run is sure."""


class Fuser:
    def __init__(self, store: Store) -> None:
        self._store, self._thread = store, ThreadPoolExecutor(1, thread_name_prefix="fusion")
        self._requested: dict[str, None] = {}

    def request(self, fleet_id: str) -> None:
        """Queue a fleet for `catch_up_requested`."""
        self._requested[fleet_id] = None

    async def catch_up_requested(self) -> None:
        requested, self._requested = self._requested, {}
        for fleet_id in requested:
            await self.catch_up(fleet_id)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def catch_up(self, fleet_id: str) -> None:
        """Fuse the fleet's waiting scans. This never raises: on failure they stay for the next call."""
        try:
            await self._fuse(fleet_id)
        except (UnavailableError, NotFoundError):
            pass
        except Exception:
            log.exception("fleet %s: could not fuse", fleet_id, extra={"fleet": fleet_id})

    async def _fuse(self, fleet_id: str) -> None:
        store = self._store
        fleet = await store.fleets.get(fleet_id)
        if not (slots := await store.scans.unfused(fleet_id)):
            return
        contexts = [await self._context(fleet, slot.slot) for slot in slots]
        flagged = await store.drones.flagged(fleet_id, "phantom_vehicles")
        fused = await asyncio.wrap_future(self._thread.submit(_fuse_slots, fleet, slots, contexts, flagged))
        await store.drones.flag(fleet_id, fused.faults)
        await store.tracks.disbelieve(fleet_id, fused.disbelieved)
        await store.scans.save(fleet_id, fused)

    async def _context(self, fleet: Fleet, slot: int) -> _Context:
        history, span = self._store.history, Span.only(slot)
        inputs = await history.packed_inputs(fleet.id, span)
        decision = zip(
            await history.schedules(fleet.id, span), map(Inputs.unpack, inputs.values()), strict=False
        )
        heard = [] if inputs else (await self._store.fleets.get_whole(fleet.id)).drones
        return _Context(decision, heard)


def _fuse_slots(
    fleet: Fleet, slots: list[UnfusedSlot], contexts: list[_Context], flagged: frozenset[str]
) -> Fused:
    spec, before = fleet.spec, fleet.fusion
    present = {site.id: before.present[site.id] for site in spec.sites if site.id in before.present}
    fusion = before.model_copy(
        update={"version": before.version + 1, "present": present, "scores": dict(before.scores)}
    )
    sigma_m = np.array([spec.sensing.sigma_rgb_m, spec.sensing.sigma_lidar_m])
    figures: list[tuple[str, TrafficFigure]] = []
    faults: list[tuple[str, FaultKind]] = []
    disbelieved: list[tuple[str, int]] = []
    for slot, (decision, heard) in zip(slots, contexts, strict=True):
        confidence, drones = _as_decided(fleet, slot.slot, decision, heard)
        if drones:
            carriers = Counter(modality for drone in drones.values() for modality in drone.sensors)
            fusion.sole_sensors = [modality for modality, count in carriers.items() if count == 1]
        scans = [
            scan
            for time_s, stored in scans_in(slot)
            for scan in _by_modality(
                stored, time_s, confidence, drones.get(stored.drone), spec.min_detection_confidence
            )
        ]
        scene = Scene(
            fleet.definition.site_position,
            fleet.definition.site_radius_m,
            sigma_m,
            omega_of(confidence, spec.sensing),
            flagged=flagged | {drone for drone, kind in faults if kind == "phantom_vehicles"},
        )
        scanned = ScannedSlot(slot.slot, fleet.clock.start_of(slot.slot).timestamp(), scans, scene)
        fused = fuse_slot(spec, scanned, fusion)
        figures += fused.figures.items()
        faults += fused.faults.items()
        disbelieved += ((drone, slot.slot) for drone, kind in fused.faults.items() if kind in _INFLATING)
    return Fused(slots, figures, fusion, faults, disbelieved)


def _as_decided(
    fleet: Fleet, slot: int, decision: Iterable[tuple[SlotSchedule, Inputs]], heard: list[Drone]
) -> tuple[Floats, dict[str, _Drone]]:
    """Return the slot's confidence, and its drones by id."""
    for schedule, (state, _) in decision:
        # A drone that uploads while commanded off is taken at the top level, which corrects its counts least.
        levels = np.array([command.level for command in schedule.commands], np.int64)
        fidelity = np.array([0, *state.rules.sensing.fidelity])
        strength = np.where(levels > 0, fidelity[levels] * state.fitness, fidelity[TOP_LEVEL])
        sensors = (
            [m for m, has in zip(MODALITIES, row, strict=True) if has]
            for row in state.drones.sensors.tolist()
        )
        last_ran = fidelity[np.maximum(state.drones.level, 1)] * state.fitness
        sure_share = np.where(levels > 0, 1, last_ran)
        positions = map(tuple, state.drones.position.tolist())
        drones = map(_Drone, strength.tolist(), sensors, positions, sure_share.tolist())
        return state.confidence, dict(zip(state.drones.ids, drones, strict=True))
    sensing = fleet.spec.sensing
    return fleet.confidence_in(slot), {drone.id: _as_reported(drone.report, sensing) for drone in heard}


def _as_reported(report: Report, sensing: Sensing) -> _Drone:
    position = None if report.lat is None or report.lon is None else (report.lat, report.lon)
    warming_up = sensing.fidelity[0] * sensing.warmup_factor
    return _Drone(1.0, report.sensors, position, (warming_up, *sensing.fidelity)[report.level])


def _by_modality(
    stored: StoredScan,
    time_s: float,
    confidence: Floats,
    drone: _Drone | None,
    min_confidence: float,
) -> Iterable[Scan]:
    """Split a stored scan into one `Scan` for each sensor used."""
    rows = np.array(stored.detections, float).reshape(-1, 6)
    strength, carried, position, sure_share = drone or _Drone(1.0, [] if len(rows) else MODALITIES, None)
    origin = stored.origin and (stored.origin[0], stored.origin[1])
    footprint = None if stored.footprint is None else np.array(stored.footprint, float).reshape(-1, 2)
    classes, tracks = (np.array(each, np.int64) if each else None for each in (stored.classes, stored.tracks))
    detections = Detections(rows[:, :2], rows[:, 3], rows[:, 4:], footprint, classes, tracks)
    if stored.is_of_tracks and "rgb" not in (carried or MODALITIES):  # Tracks do not name their sensor.
        rows[:, 2], stored = MODALITIES.index("lidar"), stored._replace(sensors=["lidar"])
    for index, modality in enumerate(MODALITIES):
        own = rows[:, 2] == index
        if own.any() or modality in (stored.sensors or carried):
            found = detections.only(own & (rows[:, 3] >= min_confidence))
            quality, has_scores = strength * confidence[index], not stored.is_of_tracks
            yield Scan(
                stored.drone, modality, time_s, origin, quality, found, position, has_scores, sure_share
            )
