"""The service's side of the slot protocol: reports in, leases out, and uploads."""

import zlib
from collections.abc import Sequence
from typing import Any

from cgrdqn.errors import ConflictError
from cgrdqn.protocol.reports import MAX_BATCH, RelayedReport, Report
from cgrdqn.protocol.uploads import Upload, UploadReply
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.ingest.batcher import Batcher
from cgrdqn_service.store import Store
from cgrdqn_service.store.connection import FLEET_IS_FULL
from cgrdqn_service.store.drones import Sent
from cgrdqn_service.store.scripts import Receipt

Reply = dict[str, Any]
"""A `ReportReply` as plain data, since building the model would be a good part of a report's cost."""

_REPORTS_FROM, _REPORTS_UNTIL = 0.5, 0.75
"""The part of a slot over which drones' first reports are spread. The rest is for retries."""
_LAST_CALL = 0.9
_MAX_POINTS = 1_000
"""The most positions in a batch of uploads, so that no script holds Redis up."""


class Exchange:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._reports = Batcher(self._take_reports, MAX_BATCH)
        self._uploads = Batcher(store.drones.uploads, _MAX_POINTS)

    async def report(self, fleet: str, drone: str, report: Report, *, by_own_token: bool) -> Reply:
        clock, receipt = await self._reports.add(fleet, Sent(drone, report, by_own_token))
        if receipt.outcome == "full":
            raise ConflictError(FLEET_IS_FULL)
        return _reply(clock, receipt, drone, _awaits_lease(receipt))

    async def relay(self, fleet: str, reports: Sequence[RelayedReport]) -> list[Reply | None]:
        """Return a reply to each report, or None if the fleet is full. All get the same next report time."""
        if not reports:
            await self._store.fleets.get(fleet)
            return []
        clock, receipts = await self._store.drones.reports(fleet, [Sent(r.drone, r) for r in reports])
        distinct = set(receipts)
        awaits_lease = any(map(_awaits_lease, distinct))
        replies = {receipt: _reply(clock, receipt, reports[0].drone, awaits_lease) for receipt in distinct}
        return [
            {"drone": report.drone, **replies[receipt]} if receipt.outcome != "full" else None
            for report, receipt in zip(reports, receipts, strict=True)
        ]

    async def upload(self, fleet: str, drone: str, upload: Upload) -> UploadReply:
        verdict = await self._uploads.add(fleet, (drone, upload), 1 + len(upload.detections))
        if verdict == "full":
            raise ConflictError(FLEET_IS_FULL)
        return UploadReply(accepted=verdict == "accepted")

    async def _take_reports(self, fleet: str, reports: list[Sent]) -> list[tuple[SlotClock, Receipt]]:
        clock, receipts = await self._store.drones.reports(fleet, reports)
        return [(clock, receipt) for receipt in receipts]


def _awaits_lease(receipt: Receipt) -> bool:
    """Return whether reporting again in this slot may bring a lease for the next."""
    return receipt.outcome in ("accepted", "repeat") and not receipt.next_slot


def _reply(clock: SlotClock, receipt: Receipt, drone: str, awaits_lease: bool) -> Reply:
    slot, slot_ms = clock.slot, clock.slot_ms
    starts_in_ms, doubt_ms = clock.starts_in_ms(slot), round(min(clock.doubt_ms, slot_ms))
    leases = [
        {
            "slot": slot + ahead,
            "level": grant.level,
            "reason": grant.reason,
            "starts_in_ms": starts_in_ms + ahead * slot_ms + doubt_ms,
            "ends_in_ms": starts_in_ms + (ahead + 1) * slot_ms - doubt_ms - 1,  # The time was rounded down.
        }
        for ahead, grant in enumerate((receipt.this_slot, receipt.next_slot))
        if grant and 2 * doubt_ms < slot_ms
    ]
    return {
        "accepted": receipt.outcome == "accepted",
        "superseded": receipt.outcome == "superseded",
        "contested": receipt.outcome == "contested",
        "slot": slot,
        "slot_ms": slot_ms,
        "leases": leases,
        "next_report_in_ms": _next_report_in_ms(-starts_in_ms, slot_ms, drone, awaits_lease),
    }


def _next_report_in_ms(into_slot_ms: int, slot_ms: int, drone: str, awaits_lease: bool) -> int:
    """Return the wait until the drone's own moment in a slot, or until the last call if it lacks a lease."""
    moment = _REPORTS_FROM + (_REPORTS_UNTIL - _REPORTS_FROM) * zlib.crc32(drone.encode()) / 2**32
    if into_slot_ms >= int(_REPORTS_FROM * slot_ms):
        in_time = into_slot_ms < int(_LAST_CALL * slot_ms)
        moment = _LAST_CALL if in_time and awaits_lease else 1 + moment
    return round(moment * slot_ms) - into_slot_ms
