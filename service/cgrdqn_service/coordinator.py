"""What drones and operators can ask the service to do. It knows nothing of HTTP."""

import asyncio
import zlib

from cgrdqn.errors import ConflictError, InputError
from cgrdqn.model.settings import Confidence
from cgrdqn.model.weather import confidence_in
from cgrdqn.scheduling.explain import explain
from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.registry import built_in
from cgrdqn.scheduling.schedule import Schedule
from cgrdqn.scheduling.snapshot import Snapshot
from cgrdqn.wire import (
    Clock,
    FleetSpec,
    FleetStatus,
    Lease,
    Report,
    ReportReply,
    Traffic,
    Upload,
    UploadReply,
)
from cgrdqn_service.counting import count_vehicles
from cgrdqn_service.decider import Decider
from cgrdqn_service.store import Store
from cgrdqn_service.store.records import Definition, SlotClock

_REPORTS_FROM, _REPORTS_UNTIL = 0.5, 0.75
"""The part of a slot over which first attempts are spread. The rest is for retries."""
_LAST_CALL = 0.9


class Coordinator:
    def __init__(self, store: Store, policy: Policy) -> None:
        self.store, self.decider, self._policy = store, Decider(store, policy), policy
        self._definitions: dict[str, Definition] = {}
        self._planning = asyncio.Lock()

    async def plan(self, snapshot: Snapshot, scheduler_name: str) -> Schedule:
        scheduler, state = built_in(scheduler_name, self._policy), snapshot.state()
        async with self._planning:  # One at a time, so that what-ifs cannot crowd out the fleets' decisions.
            return await asyncio.to_thread(lambda: explain(state, scheduler.decide(state), scheduler.name))

    async def put_fleet(self, fleet: str, spec: FleetSpec) -> FleetStatus:
        built_in(spec.scheduler, self._policy)
        await self.store.fleets.put(fleet, spec)
        return await self.status(fleet)

    async def delete_fleet(self, fleet: str) -> None:
        await self.store.fleets.delete(fleet)
        self._definitions.pop(fleet, None)

    async def status(self, fleet_id: str) -> FleetStatus:
        fleet = await self.store.fleets.get(fleet_id)
        weather = fleet.weather_in(fleet.clock.slot)
        rgb, lidar = confidence_in(weather, fleet.spec.confidence)
        return FleetStatus(
            id=fleet_id,
            spec=fleet.spec,
            clock=_clock(fleet.clock),
            weather=weather,
            confidence=Confidence(rgb=rgb, lidar=lidar),
        )

    async def set_traffic(self, fleet: str, traffic: Traffic) -> None:
        spec = (await self.store.fleets.get(fleet)).spec
        if unknown := traffic.flow_vph.keys() - {site.id for site in spec.sites}:
            raise InputError(f"flow_vph: the fleet has no site {min(unknown)!r}")
        await self.store.fleets.set_traffic(fleet, traffic)

    async def step(self, fleet_id: str, slot: int | None) -> Clock:
        fleet = await self.store.fleets.get(fleet_id)
        following = fleet.clock.slot + 1
        if not fleet.spec.stepped:
            raise ConflictError(
                "this fleet follows the clock. Only one created with stepped: true can be stepped"
            )
        if slot is not None and slot > following:
            raise ConflictError(f"the fleet can step only to slot {following}")
        if slot in (None, following):
            await self.decider.decide(fleet_id, following + 1)
        return _clock((await self.store.fleets.get(fleet_id)).clock)

    async def report(self, fleet: str, drone: str, report: Report) -> ReportReply:
        accepted, superseded, clock, commands = await self.store.drones.report(fleet, drone, report)
        leases = [
            Lease(
                slot=slot,
                level=level,
                reason=reason,
                starts_in_ms=clock.starts_in_ms(slot),
                ends_in_ms=clock.starts_in_ms(slot + 1) - 1,  # The store's time was rounded down.
            )
            for slot, (level, reason) in commands.items()
        ]
        return ReportReply(
            accepted=accepted,
            superseded=superseded,
            slot=clock.slot,
            slot_ms=clock.slot_ms,
            leases=leases,
            next_report_in_ms=_next_report_in_ms(clock, drone, clock.slot + 1 in commands),
        )

    async def upload(self, fleet: str, drone: str, upload: Upload) -> UploadReply:
        while True:
            if definition := self._definitions.get(fleet):
                vehicles = count_vehicles(upload, definition)
                accepted = await self.store.drones.upload(fleet, drone, upload, vehicles, definition.revision)
                if accepted is not None:
                    return UploadReply(accepted=accepted, vehicles=vehicles)
            self._definitions[fleet] = (await self.store.fleets.get(fleet)).definition


def _clock(clock: SlotClock) -> Clock:
    return Clock(slot=clock.slot, time_ms=clock.now_ms, slot_ends_in_ms=clock.starts_in_ms(clock.slot + 1))


def _next_report_in_ms(clock: SlotClock, drone: str, has_next_lease: bool) -> int:
    """Each drone has its own moment in a slot's second half, and a last call if the decision was not in."""
    moment = _REPORTS_FROM + (_REPORTS_UNTIL - _REPORTS_FROM) * zlib.crc32(drone.encode()) / 2**32
    into_slot_ms = -clock.starts_in_ms(clock.slot)
    if into_slot_ms >= int(_REPORTS_FROM * clock.slot_ms):
        in_time = into_slot_ms < int(_LAST_CALL * clock.slot_ms)
        moment = _LAST_CALL if in_time and not has_next_lease else 1 + moment
    return round(moment * clock.slot_ms) - into_slot_ms
