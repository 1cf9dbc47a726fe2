"""Storing drones' reports and uploads, and removing drones. Each call is one script, safe to repeat."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import TypeAdapter

from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.protocol.access import AuditEntry
from cgrdqn.protocol.faults import FaultKind
from cgrdqn.protocol.reports import HIGHEST_COUNT, Report
from cgrdqn.protocol.uploads import Upload
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.steady_clock import monotonic_ms
from cgrdqn_service.store import scripts
from cgrdqn_service.store.audit import log_entry, stored
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.keys import Keys
from cgrdqn_service.store.perception.scans import StoredScan
from cgrdqn_service.store.records import HistoryEntry
from cgrdqn_service.store.scripts import Receipt, UploadVerdict

_as_report = TypeAdapter(Report).serializer.to_json
"""Serialises a report, leaving out the `drone` field of a relayed one."""


class Sent(NamedTuple):
    """A report as it arrived."""

    drone: str
    report: Report
    by_own_token: bool = False

    def line(self) -> bytes:
        """Return its line for report.lua."""
        drone, report, by_own_token = self
        return b"%b\t%d %d %b %d %b %b %b\n" % (
            drone.encode(),
            report.boot,
            report.seq,
            (report.instance or ".").encode(),
            report.uploads_sent,
            b"drone" if by_own_token else b"gateway" if report.switched is None else b"bridge",
            HistoryEntry.report_fields(report),
            _as_report(report),
        )


class DroneStore(StorePart):
    async def next_boot(self, fleet: str, drone: str) -> int:
        keys = Keys(fleet)
        touched = [keys.fleet, keys.reports, keys.uplinks]
        return (await self._connection.run(scripts.BOOT, touched, drone, HIGHEST_COUNT)).boot

    async def reports(self, fleet: str, reports: Sequence[Sent]) -> tuple[SlotClock, list[Receipt]]:
        keys = Keys(fleet)
        touched = [keys.fleet, keys.reports, keys.uplinks, keys.leases(0), keys.leases(1), keys.flags]
        touched += (keys.history(sent.drone) for sent in reports)
        lines, sent_ms = b"".join(map(Sent.line, reports)), monotonic_ms()
        _, now_ms, epoch_ms, slot_ms, receipts = await self._connection.run(
            scripts.REPORT, touched, MAX_DRONES, lines
        )
        is_stepped = epoch_ms > 0
        doubt_ms = 0 if is_stepped else self._connection.clock.doubt_ms(now_ms, sent_ms, slot_ms)
        return SlotClock(now_ms, epoch_ms, slot_ms, doubt_ms), receipts

    async def uploads(self, fleet: str, uploads: Sequence[tuple[str, Upload]]) -> list[UploadVerdict]:
        keys = Keys(fleet)
        touched = [keys.fleet, keys.uplinks, keys.scans, keys.unfused, keys.latest, keys.flags]
        values: list[str | bytes | int] = []
        for drone, upload in uploads:
            touched.append(keys.arrivals(drone))
            values += drone, upload.boot, upload.seq, upload.age_ms or 0, StoredScan.of_upload(drone, upload)
        return (await self._connection.run(scripts.UPLOAD, touched, MAX_DRONES, *values)).each

    async def flag(self, fleet: str, faults: Sequence[tuple[str, FaultKind]]) -> None:
        """Flag each drone with a kind of fault. A flag lapses a minute after it was last set."""
        if faults:
            keys = Keys(fleet)
            words = (word for fault in faults for word in fault)
            await self._connection.run(scripts.FLAG, [keys.fleet, keys.flags], *words)

    async def flagged(self, fleet: str, kind: FaultKind) -> frozenset[str]:
        """Return the drones with this flag, as of the last commit or since."""
        async with self._connection.open() as redis:
            fields = [field.decode().rpartition(":") for field in await redis.hkeys(Keys(fleet).flags)]
        return frozenset(drone for drone, _, found in fields if found == kind)

    async def remove(self, fleet: str, drone: str, entry: AuditEntry) -> None:
        keys = Keys(fleet)
        touched = [keys.fleet, keys.uplinks, keys.reports, keys.arrivals(drone), keys.audit]
        await self._connection.run(scripts.REMOVE_DRONE, touched, drone, stored(entry))
        log_entry(entry, fleet)
