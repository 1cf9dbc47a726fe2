"""What drones write. Each call is one script, and safe to repeat."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import TypeAdapter

from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.operations.access import AuditEntry
from cgrdqn.wire import MAX_BATCH, Report, Upload
from cgrdqn_service.store.audit import announce, stored
from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.keys import Keys
from cgrdqn_service.store.looks import StoredLook
from cgrdqn_service.store.records import HistoryEntry, SlotClock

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
        self._gathering: dict[str, tuple[list[tuple[str, Report]], asyncio.Task[Receipts]]] = {}

    async def next_boot(self, fleet: str, drone: str) -> int:
        keys = Keys(fleet)
        _, (boot,) = await self._connection.run("boot", [keys.fleet, keys.uplinks], drone)
        return int(boot)

    async def report(self, fleet: str, drone: str, report: Report) -> tuple[SlotClock, str]:
        """Reports that arrive in one turn of the event loop share a call, so a burst costs less for each."""
        if fleet not in self._gathering or len(self._gathering[fleet][0]) == MAX_BATCH:
            reports: list[tuple[str, Report]] = []
            self._gathering[fleet] = reports, asyncio.create_task(self._send_gathered(fleet, reports))
        reports, sending = self._gathering[fleet]
        place = len(reports)
        reports.append((drone, report))
        clock, verdicts = await sending
        return clock, verdicts[place]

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

    async def upload(
        self, fleet: str, drone: str, upload: Upload, vehicles: dict[str, int], revision: str
    ) -> bool | None:
        """Whether it was new; None if the vehicles were counted for a spec that has since changed."""
        keys = Keys(fleet)
        verdict, accepted = await self._connection.run(
            "upload",
            [
                keys.fleet,
                keys.uplinks,
                keys.arrivals(drone),
                keys.looks,
                keys.unfused,
                keys.latest,
                *map(keys.vehicles, vehicles),
            ],
            drone,
            upload.boot,
            upload.seq,
            revision,
            MAX_DRONES,
            upload.age_ms or 0,
            StoredLook.of_upload(drone, upload),
            *vehicles.values(),
        )
        return None if verdict == "stale" else bool(accepted[0])

    async def remove(self, fleet: str, drone: str, entry: AuditEntry) -> None:
        keys = Keys(fleet)
        touched = [keys.fleet, keys.uplinks, keys.reports, keys.arrivals(drone), keys.audit]
        await self._connection.run("remove", touched, drone, stored(entry))
        announce(entry, fleet)

    async def _send_gathered(self, fleet: str, reports: list[tuple[str, Report]]) -> Receipts:
        if self._gathering[fleet][0] is reports:
            del self._gathering[fleet]
        return await self.reports(fleet, reports)
