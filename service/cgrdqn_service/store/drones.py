"""What drones write. Each call is one script, and safe to repeat."""

from typing import NamedTuple

from cgrdqn.errors import NotFoundError
from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.wire import Report, Upload
from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.keys import Keys
from cgrdqn_service.store.records import HistoryEntry, SlotClock


class Receipt(NamedTuple):
    accepted: bool
    superseded: bool
    clock: SlotClock
    commands: dict[int, tuple[int, str]]
    """The level and reason committed for this slot and the next."""


class DroneStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def next_boot(self, fleet: str, drone: str) -> int:
        keys = Keys(fleet)
        _, (boot,) = await self._connection.run("boot", [keys.fleet, keys.uplinks], drone)
        return int(boot)

    async def report(self, fleet: str, drone: str, report: Report) -> Receipt:
        keys = Keys(fleet)
        _, (now_ms, epoch_ms, slot_ms, accepted, superseded, *leases) = await self._connection.run(
            "report",
            [keys.fleet, keys.reports, keys.uplinks, keys.history(drone), keys.leases(0), keys.leases(1)],
            drone,
            report.boot,
            report.seq,
            report.uploads_sent,
            report.model_dump_json(),
            HistoryEntry.middle(report),
            MAX_DRONES,
        )
        clock = SlotClock(now_ms, epoch_ms, slot_ms)
        commands = {
            slot: (int(lease[:1]), lease[2:].decode())
            for slot, lease in enumerate(leases, clock.slot)
            if lease
        }
        return Receipt(bool(accepted), bool(superseded), clock, commands)

    async def upload(
        self, fleet: str, drone: str, upload: Upload, vehicles: dict[str, int], revision: str
    ) -> bool | None:
        """Whether it was new; None if the vehicles were counted for a spec that has since changed."""
        keys = Keys(fleet)
        verdict, accepted = await self._connection.run(
            "upload",
            [keys.fleet, keys.uplinks, keys.arrivals(drone), *map(keys.vehicles, vehicles)],
            drone,
            upload.boot,
            upload.seq,
            revision,
            MAX_DRONES,
            *vehicles.values(),
        )
        return None if verdict == "stale" else bool(accepted[0])

    async def remove(self, fleet: str, drone: str) -> None:
        """Its history stays until the retention is over."""
        keys = Keys(fleet)
        async with self._connection.open() as redis, redis.pipeline() as together:
            together.hdel(keys.uplinks, drone).hdel(keys.reports, drone).unlink(keys.arrivals(drone))
            known, *_ = await together.execute()
        if not known:
            raise NotFoundError("no such drone in this fleet")
