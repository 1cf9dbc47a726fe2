"""Scans that wait to be fused, and the figures that fusion makes of them."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from cgrdqn.model.settings import MODALITIES, Modality
from cgrdqn.model.vehicles import VEHICLE_CLASSES
from cgrdqn.perception.scans import UNTRACKED, Detections
from cgrdqn.protocol.counting.tracks import Watch
from cgrdqn.protocol.faults import FaultKind
from cgrdqn.protocol.traffic import TrafficFigure
from cgrdqn.protocol.uploads import Pose, Upload
from cgrdqn.traffic.fusion_state import FusionState
from cgrdqn.traffic.moments import vehicles_at
from cgrdqn_service.store import scripts
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.keys import Keys
from cgrdqn_service.store.scripts import UnfusedSlot

_SLOTS_PER_ROUND = 4


class StoredScan(NamedTuple):
    """A scan in the store, where it is a JSON list of these fields."""

    drone: str
    sensors: list[Modality] | None
    """None for all that the drone carries."""
    origin: tuple[float, float] | None
    detections: list[list[float | None]]
    """Each is latitude, longitude, modality's index, confidence, and velocity north and east."""
    footprint: list[list[float]] | None
    is_of_tracks: bool = False
    """Whether it is one moment of a watch."""
    classes: list[int] | None = None
    """Each detection's index into `VEHICLE_CLASSES`, if any has a class."""
    tracks: list[int] | None = None
    """Each detection's track id, if the drone gave any."""

    @staticmethod
    def of_upload(drone: str, upload: Upload) -> bytes:
        rows = [
            (d.lat, d.lon, MODALITIES.index(d.modality), d.confidence, d.north_m_s, d.east_m_s)
            for d in upload.detections
        ]
        origin = None if upload.lat is None else (upload.lat, upload.lon)
        named = [each.vehicle_class for each in upload.detections]
        classes = [VEHICLE_CLASSES.index(name or "unknown") for name in named] if any(named) else None
        ids = [UNTRACKED if each.track is None else each.track for each in upload.detections]
        tracks = ids if max(ids, default=UNTRACKED) != UNTRACKED else None
        return to_json([drone, upload.sensors, origin, rows, None, False, classes, tracks])

    @staticmethod
    def of_frame(drone: str, modality: Modality, pose: Pose, detections: Detections) -> bytes:
        places = zip(
            detections.position.round(8).tolist(), detections.confidence.round(3).tolist(), strict=True
        )
        rows = [(*place, MODALITIES.index(modality), confidence, None, None) for place, confidence in places]
        footprint = None if detections.footprint is None else detections.footprint.round(8).tolist()
        classes = None if detections.vehicle_class is None else detections.vehicle_class.tolist()
        return to_json([drone, [modality], (pose.lat, pose.lon), rows, footprint, False, classes])

    @staticmethod
    def of_watch(drone: str, watch: Watch, offset_s: float) -> bytes:
        vehicles = list(vehicles_at(watch, offset_s))
        rows = [(lat, lon, 0, 1, *velocity) for lat, lon, *velocity, _ in vehicles]
        classes = [VEHICLE_CLASSES.index(name) for *_, name in vehicles]
        return to_json([drone, MODALITIES[:1], None, rows, watch.footprint, True, classes])


def scans_in(slot: UnfusedSlot) -> Iterable[tuple[float, StoredScan]]:
    """Return the slot's scans, each with its time in seconds. One that was sent several times comes once."""
    times_ms: dict[bytes, int] = {}
    for entry in slot.entries:
        time_ms, _name, text = entry.split(b" ", 2)
        times_ms.setdefault(text, int(time_ms))
    return ((time_ms / 1000, StoredScan(*from_json(text))) for text, time_ms in sorted(times_ms.items()))


class Fused(NamedTuple):
    slots: list[UnfusedSlot]
    figures: list[tuple[str, TrafficFigure]]
    fusion: FusionState
    faults: list[tuple[str, FaultKind]]
    disbelieved: list[tuple[str, int]]
    """The drones that saw vehicles which were not there, each with the slot."""


class ScanStore(StorePart):
    async def unfused(self, fleet: str) -> list[UnfusedSlot]:
        """Return the latest few ended slots that have scans not yet fused, oldest first."""
        keys = Keys(fleet)
        touched = [keys.fleet, keys.unfused, keys.scans]
        return (await self._connection.run(scripts.READ_UNFUSED, touched, _SLOTS_PER_ROUND)).slots

    async def save(self, fleet: str, fused: Fused) -> None:
        """Save fusion's results, unless another replica has fused meanwhile."""
        keys, slots = Keys(fleet), {slot.slot: slot.arrivals for slot in fused.slots}
        await self._connection.run(
            scripts.SAVE_FUSED,
            [keys.fleet, keys.unfused, *(keys.traffic(site) for site, _ in fused.figures)],
            fused.fusion.version,
            fused.fusion.model_dump_json(),
            to_json(slots),
            *(_packed(figure) for _, figure in fused.figures),
        )


def _packed(figure: TrafficFigure) -> bytes:
    slot, time, *rest = dict(figure).values()
    return to_json([slot, round(time.timestamp() * 1000), *rest])


def unpacked_figure(entry: list[Any]) -> TrafficFigure:
    slot, time_ms, *rest = entry[: len(TrafficFigure.model_fields)]  # Release 0.2 added a flow.
    values = [slot, datetime.fromtimestamp(time_ms / 1000, UTC), *rest]
    return TrafficFigure(**dict(zip(TrafficFigure.model_fields, values, strict=True)))
