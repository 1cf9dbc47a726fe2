"""Scans that wait to be fused, and the figures that fusion makes of them."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json, to_json

from cgrdqn.model.settings import MODALITIES, Modality
from cgrdqn.perception.scans import Detections
from cgrdqn.protocol.faults import FaultKind
from cgrdqn.protocol.traffic import TrafficFigure
from cgrdqn.protocol.uploads import Pose, Upload
from cgrdqn.traffic.fusion_state import FusionState
from cgrdqn.traffic.quarters import Quarters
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

    @staticmethod
    def of_upload(drone: str, upload: Upload) -> bytes:
        rows = [
            (d.lat, d.lon, MODALITIES.index(d.modality), d.confidence, d.north_m_s, d.east_m_s)
            for d in upload.detections
        ]
        origin = None if upload.lat is None else (upload.lat, upload.lon)
        return to_json([drone, upload.sensors, origin, rows, None])

    @staticmethod
    def of_frame(drone: str, modality: Modality, pose: Pose, detections: Detections) -> bytes:
        places = zip(
            detections.position.round(8).tolist(), detections.confidence.round(3).tolist(), strict=True
        )
        rows = [(*place, MODALITIES.index(modality), confidence, None, None) for place, confidence in places]
        footprint = None if detections.footprint is None else detections.footprint.round(8).tolist()
        return to_json([drone, [modality], (pose.lat, pose.lon), rows, footprint])


def scans_in(slot: UnfusedSlot) -> Iterable[tuple[float, StoredScan]]:
    """Return the slot's scans, each with its time in seconds. One that was sent several times comes once."""
    times_ms: dict[bytes, int] = {}
    for entry in slot.entries:
        time_ms, _name, text = entry.split(b" ", 2)
        times_ms.setdefault(text, int(time_ms))
    return ((time_ms / 1000, StoredScan(*from_json(text))) for text, time_ms in sorted(times_ms.items()))


class Retraction(NamedTuple):
    """A site's vehicle count that came from a faulty drone."""

    site: str
    slot: int
    wrong: int
    right: int | None
    """The other drones' count, or None if none saw the site."""


class Fused(NamedTuple):
    slots: list[UnfusedSlot]
    figures: list[tuple[str, TrafficFigure]]
    fusion: FusionState
    faults: list[tuple[str, FaultKind]]
    retractions: list[Retraction]


class ScanStore(StorePart):
    async def unfused(self, fleet: str) -> list[UnfusedSlot]:
        """Return the latest few ended slots that have scans not yet fused, oldest first."""
        keys = Keys(fleet)
        touched = [keys.fleet, keys.unfused, keys.scans]
        return (await self._connection.run(scripts.READ_UNFUSED, touched, _SLOTS_PER_ROUND)).slots

    async def save(self, fleet: str, fused: Fused, quarters: dict[str, Quarters]) -> None:
        """Save fusion's results, unless another replica has fused meanwhile."""
        keys, slots = Keys(fleet), {slot.slot: slot.arrivals for slot in fused.slots}
        await self._connection.run(
            scripts.SAVE_FUSED,
            [
                keys.fleet,
                keys.unfused,
                *(keys.traffic(site) for site, _ in fused.figures),
                *map(keys.quarters, quarters),
                *(keys.vehicles(each.site) for each in fused.retractions),
            ],
            fused.fusion.version,
            fused.fusion.model_dump_json(),
            to_json(slots),
            len(fused.figures),
            len(quarters),
            *(_packed(figure) for _, figure in fused.figures),
            *(each.first.to_bytes(4) + each.flow_vph.astype("<f4").tobytes() for each in quarters.values()),
            *(to_json(each[1:]) for each in fused.retractions),
        )

    async def quarters(self, fleet: str, sites: list[str]) -> list[Quarters]:
        async with self._connection.open() as redis:
            found = await redis.mget([Keys(fleet).quarters(site) for site in sites]) if sites else []
        packed = (each or bytes(4) for each in found)
        return [
            Quarters(int.from_bytes(each[:4]), np.frombuffer(each, "<f4", offset=4).astype(float))
            for each in packed
        ]


def _packed(figure: TrafficFigure) -> bytes:
    slot, time, *rest = dict(figure).values()
    return to_json([slot, round(time.timestamp() * 1000), *rest])


def unpacked_figure(entry: list[Any]) -> TrafficFigure:
    slot, time_ms, *rest = entry
    values = [slot, datetime.fromtimestamp(time_ms / 1000, UTC), *rest]
    return TrafficFigure(**dict(zip(TrafficFigure.model_fields, values, strict=True)))
