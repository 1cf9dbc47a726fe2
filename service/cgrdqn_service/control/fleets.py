"""Creating, changing, stepping and deleting fleets, and planning from a snapshot."""

import time
from contextlib import suppress
from datetime import timedelta

from cgrdqn.errors import ConflictError, InputError, NotFoundError
from cgrdqn.model.settings import Confidence
from cgrdqn.protocol.access import Principal
from cgrdqn.protocol.fleets import Clock, FleetSpec, FleetStatus, Traffic, WeatherReport
from cgrdqn.protocol.schedule import Schedule
from cgrdqn.scheduling.explain import explain
from cgrdqn.scheduling.registry import built_in
from cgrdqn.scheduling.snapshot import Snapshot
from cgrdqn_service.counting.counter import Counter
from cgrdqn_service.decision.decider import Decider
from cgrdqn_service.decision.policies import PolicyKeeper
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.perception.fuser import Fuser
from cgrdqn_service.sorties.replanner import Replanner
from cgrdqn_service.store import Store

_CLOCK_SLACK = timedelta(minutes=15)
"""How far ahead a weather report may be dated. Airports sometimes send theirs a little early."""


class FleetControl:
    def __init__(
        self,
        store: Store,
        decider: Decider,
        fuser: Fuser,
        counter: Counter,
        replanner: Replanner,
        policies: PolicyKeeper,
        plan_queue: JobQueue,
    ) -> None:
        self._store, self._decider, self._policies, self._plan_queue = store, decider, policies, plan_queue
        self._fuser, self._counter, self._replanner = fuser, counter, replanner
        self._stepped: dict[str, bool] = {}
        self._stepped_until_s = 0.0

    async def plan(self, snapshot: Snapshot, scheduler_name: str) -> Schedule:
        scheduler = built_in(scheduler_name, self._policies.current)

        def plan() -> Schedule:
            state = snapshot.state()
            return explain(state, scheduler.decide(state), scheduler.name)

        return await self._plan_queue.run(plan)

    async def put_fleet(self, fleet: str, spec: FleetSpec, by: Principal) -> FleetStatus:
        built_in(spec.scheduler, self._policies.current)
        summary = f"{len(spec.sites)} site{'s' * (len(spec.sites) > 1)}, scheduled by {spec.scheduler}"
        entry = await self._store.audit.entry(by, "fleet_set", summary, limits=spec.limits.model_dump())
        if await self._store.fleets.put(fleet, spec, entry):
            await self._store.upkeep.sweep(fleet)
        return await self.status(fleet)

    async def delete_fleet(self, fleet: str, by: Principal) -> None:
        await self._store.fleets.delete(fleet, await self._store.audit.entry(by, "fleet_deleted", fleet))

    async def remove_drone(self, fleet: str, drone: str, by: Principal) -> None:
        entry = await self._store.audit.entry(by, "drone_removed", drone)
        await self._store.drones.remove(fleet, drone, entry)

    async def is_stepped(self, fleet: str) -> bool:
        """Return whether the fleet is stepped. Cached for a second, to keep a flood off the store."""
        if time.monotonic() > self._stepped_until_s:
            self._stepped, self._stepped_until_s = {}, time.monotonic() + 1
        known = self._stepped
        if fleet not in known:
            stepped = False
            with suppress(NotFoundError):
                stepped = (await self._store.fleets.get(fleet)).spec.stepped
            known[fleet] = stepped
        return known[fleet]

    async def status(self, fleet_id: str) -> FleetStatus:
        fleet = await self._store.fleets.get(fleet_id)
        weather = fleet.weather_in(fleet.clock.slot)
        rgb, lidar = fleet.confidence_in(fleet.clock.slot)
        return FleetStatus(
            id=fleet_id,
            spec=fleet.spec,
            clock=fleet.clock.as_reply,
            weather=weather,
            confidence=Confidence(rgb=rgb, lidar=lidar),
            limits_in_force=fleet.limits_in(fleet.clock.slot),
            weather_observed_at=fleet.reported_weather.observed_at,
            weather_stale=fleet.has_stale_weather,
        )

    async def set_weather(self, fleet_id: str, report: WeatherReport) -> WeatherReport:
        now = (await self._store.fleets.get(fleet_id)).clock.now
        if report.observed_at and report.observed_at > now + _CLOCK_SLACK:
            raise InputError("observed_at: that is in the future, so it would never be flagged as stale")
        report = report.model_copy(update={"observed_at": report.observed_at or now})
        await self._store.fleets.set_weather(fleet_id, report)
        return report

    async def set_traffic(self, fleet: str, traffic: Traffic) -> None:
        spec = (await self._store.fleets.get(fleet)).spec
        if unknown := traffic.flow_vph.keys() - {site.id for site in spec.sites}:
            raise InputError(f"flow_vph: the fleet has no site {min(unknown)!r}")
        await self._store.fleets.set_traffic(fleet, traffic)

    async def step(self, fleet_id: str, slot: int | None) -> Clock:
        fleet = await self._store.fleets.get(fleet_id)
        following = fleet.clock.slot + 1
        if not fleet.spec.stepped:
            raise ConflictError(
                "this fleet follows the clock. Only one created with stepped: true can be stepped"
            )
        if slot is not None and slot > following:
            raise ConflictError(f"the fleet can step only to slot {following}")
        if slot in (None, following):
            await self._policies.catch_up()
            await self._decider.decide(fleet_id, following + 1, take_over=True)
            await self._fuser.catch_up(fleet_id)
            await self._counter.catch_up(fleet_id)
            if fleet.spec.docks:
                await self._replanner.review(fleet_id)
        return (await self._store.fleets.get(fleet_id)).clock.as_reply
