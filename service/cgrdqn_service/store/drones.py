"""Storing drones' reports and uploads, and removing drones. Each call is one script, safe to repeat."""

from collections.abc import Sequence

from pydantic import TypeAdapter
from pydantic_core import to_json

from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.protocol.access import AuditEntry
from cgrdqn.protocol.faults import FaultKind
from cgrdqn.protocol.reports import Report
from cgrdqn.protocol.uploads import Upload
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.store import scripts
from cgrdqn_service.store.audit import log_entry, stored
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.keys import Keys
from cgrdqn_service.store.records import HistoryEntry
from cgrdqn_service.store.scans import StoredScan
from cgrdqn_service.store.scripts import Receipt, UploadVerdict

_as_report = TypeAdapter(Report).serializer.to_json
"""Serialises a report, leaving out the `drone` field of a relayed one."""


class DroneStore(StorePart):
    async def next_boot(self, fleet: str, drone: str) -> int:
        keys = Keys(fleet)
        return (await self._connection.run(scripts.BOOT, [keys.fleet, keys.uplinks], drone)).boot

    async def reports(
        self, fleet: str, reports: Sequence[tuple[str, Report]]
    ) -> tuple[SlotClock, list[Receipt]]:
        """Store one or more reports, each given with its drone's id."""
        keys = Keys(fleet)
        lines = b"".join(
            b"%b\t%d %d %d %b %b\n"
            % (drone.encode(), r.boot, r.seq, r.uploads_sent, HistoryEntry.report_fields(r), _as_report(r))
            for drone, r in reports
        )
        histories = [keys.history(drone) for drone, _ in reports]
        result = await self._connection.run(
            scripts.REPORT,
            [keys.fleet, keys.reports, keys.uplinks, keys.leases(0), keys.leases(1), *histories],
            MAX_DRONES,
            lines,
        )
        return SlotClock(result.now_ms, result.epoch_ms, result.slot_ms), result.receipts

    async def uploads(
        self,
        fleet: str,
        uploads: Sequence[tuple[str, Upload]],
        counts: Sequence[dict[str, int]],
        revision: str,
    ) -> list[UploadVerdict] | None:
        """Store uploads with their counts by site. Return None if the spec is no longer at `revision`."""
        keys = Keys(fleet)
        touched = [keys.fleet, keys.uplinks, keys.scans, keys.unfused, keys.latest]
        values: list[str | bytes | int] = []
        for (drone, upload), vehicles in zip(uploads, counts, strict=True):
            touched += keys.arrivals(drone), *map(keys.vehicles, vehicles)
            scan = StoredScan.of_upload(drone, upload)
            values += to_json([*vehicles.values()]), drone, upload.boot, upload.seq, upload.age_ms or 0, scan
        return (await self._connection.run(scripts.UPLOAD, touched, revision, MAX_DRONES, *values)).each

    async def flag(self, fleet: str, faults: Sequence[tuple[str, FaultKind]]) -> None:
        """Flag each drone with a kind of fault. A flag lapses a minute after it was last set."""
        if faults:
            keys = Keys(fleet)
            words = (word for fault in faults for word in fault)
            await self._connection.run(scripts.FLAG, [keys.fleet, keys.flags], *words)

    async def remove(self, fleet: str, drone: str, entry: AuditEntry) -> None:
        keys = Keys(fleet)
        touched = [keys.fleet, keys.uplinks, keys.reports, keys.arrivals(drone), keys.audit]
        await self._connection.run(scripts.REMOVE_DRONE, touched, drone, stored(entry))
        log_entry(entry, fleet)
