"""What drones write. Each call is one script, and safe to repeat."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import TypeAdapter
from pydantic_core import to_json

from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.protocol.access import AuditEntry
from cgrdqn.protocol.reports import Report
from cgrdqn.protocol.uploads import Upload
from cgrdqn_service.store.audit import announce, stored
from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.keys import Keys
from cgrdqn_service.store.records import HistoryEntry, SlotClock
from cgrdqn_service.store.scans import StoredScan

_as_report = TypeAdapter(Report).serializer.to_json
"""Leaves out the `drone` of a relayed report."""


class Receipts(NamedTuple):
    clock: SlotClock
    verdicts: list[str]
    """For each report `full`, or `accepted`, `repeat` or `superseded` and then, after commas, the level
    and reason committed for this slot and for the next."""


class DroneStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def next_boot(self, fleet: str, drone: str) -> int:
        keys = Keys(fleet)
        _, (boot,) = await self._connection.run("boot", [keys.fleet, keys.uplinks], drone)
        return int(boot)

    async def reports(self, fleet: str, reports: Sequence[tuple[str, Report]]) -> Receipts:
        """At least one, with its drone."""
        keys = Keys(fleet)
        lines = b"".join(
            b"%b\t%d %d %d %b %b\n"
            % (drone.encode(), r.boot, r.seq, r.uploads_sent, HistoryEntry.middle(r), _as_report(r))
            for drone, r in reports
        )
        histories = [keys.history(drone) for drone, _ in reports]
        _, (*clock, verdicts) = await self._connection.run(
            "report",
            [keys.fleet, keys.reports, keys.uplinks, keys.leases(0), keys.leases(1), *histories],
            MAX_DRONES,
            lines,
        )
        return Receipts(SlotClock(*clock), verdicts.decode().split("\n"))

    async def uploads(
        self,
        fleet: str,
        uploads: Sequence[tuple[str, Upload]],
        counts: Sequence[dict[str, int]],
        revision: str,
    ) -> list[str] | None:
        """For each `accepted`, `repeat` or `full`. None if the spec has changed since they were counted."""
        keys = Keys(fleet)
        touched = [keys.fleet, keys.uplinks, keys.scans, keys.unfused, keys.latest]
        values: list[str | bytes | int] = []
        for (drone, upload), vehicles in zip(uploads, counts, strict=True):
            touched += keys.arrivals(drone), *map(keys.vehicles, vehicles)
            scan = StoredScan.of_upload(drone, upload)
            values += to_json([*vehicles.values()]), drone, upload.boot, upload.seq, upload.age_ms or 0, scan
        verdict, verdicts = await self._connection.run("upload", touched, revision, MAX_DRONES, *values)
        return None if verdict == "stale" else [each.decode() for each in verdicts]

    async def remove(self, fleet: str, drone: str, entry: AuditEntry) -> None:
        keys = Keys(fleet)
        touched = [keys.fleet, keys.uplinks, keys.reports, keys.arrivals(drone), keys.audit]
        await self._connection.run("remove", touched, drone, stored(entry))
        announce(entry, fleet)
