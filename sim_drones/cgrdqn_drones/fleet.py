"""The world's drones, each running the real agent over its own lossy link."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import NamedTuple

import httpx
import numpy as np

from cgrdqn.agent import Agent, Detection, DroneState
from cgrdqn.client.http import Connection, direct_transport
from cgrdqn.errors import CgrdqnError, UnavailableError
from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.settings import MODALITIES
from cgrdqn.protocol.fleets import Traffic
from cgrdqn.protocol.reports import ReportReply
from cgrdqn.world.metrics import Metrics
from cgrdqn.world.world import LEAD_IN_SLOTS, SlotResult, World
from cgrdqn_drones import messages
from cgrdqn_drones.achieved import Achieved
from cgrdqn_drones.centre import Centre, fleet_spec
from cgrdqn_drones.link import LossTally, LossyLink
from cgrdqn_drones.raw import RawFrames
from cgrdqn_drones.summary import Summary
from cgrdqn_drones.tracks import TrackFeed

_SAMPLE_AT = 0.25
"""How far into a slot the drones' levels are sampled. By then every lease that came in time has begun."""
_STEPPED_AT_ONCE = 16
_OLDEST_FRAME_S = 30
_STEPPED_TIMEOUT_S = 60


@dataclass(frozen=True)
class Service:
    url: str
    token: str
    fleet: str
    transport: Callable[[], httpx.AsyncBaseTransport] = direct_transport


class _Sensed(NamedTuple):
    """What one drone sensed in one slot."""

    slot: int
    at_s: float | None
    """On the monotonic clock. None in a stepped run, where no time passes within a slot."""
    place: Floats
    vehicles: Floats
    detections: list[Detection]
    level: int
    """0 if its payload is off or dead, and so uploads nothing."""


class _Drone(Agent):
    """An agent whose payload may have no power, whatever its lease allows."""

    is_powered = True

    async def report(self, state: DroneState, level: int = 0) -> ReportReply | None:
        return await super().report(state, level * self.is_powered)


class SimulatedFleet:
    def __init__(
        self,
        world: World,
        service: Service,
        scheduler: str,
        on_slot: Callable[[SlotResult], None] = lambda _: None,
        raw: RawFrames | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.world, self.metrics, self.tally = world, Metrics(), LossTally()
        self._service, self._scheduler, self._on_slot = service, scheduler, on_slot
        self._state, self._raw = world.true_state(), raw or RawFrames()
        self._agents: list[_Drone] = []
        self._links: list[LossyLink] = []
        self.achieved, self._tracks = Achieved(), TrackFeed(world)
        self._peak_active, self._peak_power_w = 0, 0.0
        self._clock, self._virtual_s = clock, 0.0
        self._frames: dict[str, int] = {}

    async def run(self, slots: int | None, *, stepped: bool) -> None:
        """Run `slots` slots after the lead-in, or until cancelled."""
        service, world, slot_s = self._service, self.world, self.world.scenario.slot_s
        end = np.inf if slots is None else LEAD_IN_SLOTS + slots
        async with AsyncExitStack() as stack:
            connection = Connection(service.url, service.token, service.transport())
            stack.push_async_callback(connection.aclose)
            self._agents = [
                await stack.enter_async_context(self._agent(index, stepped))
                for index in range(len(world.levels))
            ]
            centre = Centre(connection, service.fleet)
            self._frames = centre.frame_outcomes
            spec = fleet_spec(world, self._scheduler, stepped, raw=bool(self._raw.modalities))
            clock = await centre.register(spec)
            next_slot_s = self._clock() + clock.slot_ends_in_ms / 1000
            if self._raw.modalities:
                await centre.await_workers(self._raw.modalities)
                next_slot_s += math.ceil((self._clock() - next_slot_s) / slot_s) * slot_s
            await centre.publish(world.weather, self._traffic())
            try:
                await (self._step(centre, end) if stepped else self._fly(centre, next_slot_s, end))
            except* CgrdqnError as errors:
                raise errors.exceptions[0] from None
            self.achieved.end(self._uploads_through())

    def summary(self) -> Summary:
        world, metrics = self.world, self.metrics
        return Summary(
            scenario=world.scenario.name,
            scheduler=self._scheduler,
            fleet=self._service.fleet,
            seed=world.seed,
            weather=world.weather_name,
            loss=world.loss,
            drones=len(world.levels),
            sites=len(world.site_ids),
            slots=metrics.slots,
            max_active=self._state.max_active,
            peak_active=self._peak_active,
            max_power_w=self._state.max_power_w,
            peak_power_w=self._peak_power_w,
            met_share=metrics.met_share,
            mean_accuracy=metrics.mean_accuracy,
            achieved_met_share=self.achieved.met_share,
            achieved_mean_accuracy=self.achieved.mean_accuracy,
            total_return=metrics.total_return,
            switches=metrics.switches,
            sensing_wh=metrics.sensing_wh,
            always_on_wh=metrics.always_on_wh,
            flight_wh=metrics.flight_wh,
            frames=self._frames,
            **asdict(self.tally),
        )

    def _agent(self, index: int, stepped: bool) -> _Drone:
        world, service = self.world, self._service
        rng = np.random.default_rng([world.seed, index, 2])
        link = LossyLink(
            service.transport(), world.trouble.loss[index], rng, self.tally, real_time=not stepped
        )
        self._links.append(link)
        drone = world.placement.drone_ids[index]
        connect = partial(_Drone, service.url, service.fleet, drone, service.token, transport=link)
        if stepped:
            return connect(clock=lambda: self._virtual_s, min_timeout_s=_STEPPED_TIMEOUT_S)
        return connect(clock=self._clock)

    async def _step(self, centre: Centre, end: float) -> None:
        """Run at full speed, stepping the service and the agents' virtual clock together."""
        world, slot_s = self.world, self.world.scenario.slot_s
        turns = asyncio.Semaphore(_STEPPED_AT_ONCE)

        async def exchange(index: int, level: int, found: _Sensed) -> None:
            async with turns:
                await self._upload(index, found)
                await self._agents[index].report(self._read_state(index), level)
                await self._agents[index].flush_tracks()

        while world.slot < end:
            slot, weather, traffic = world.slot, world.weather, self._traffic()
            await centre.step(slot)
            self._begin_slot()
            self._virtual_s = (slot + _SAMPLE_AT) * slot_s
            levels, found = self._run_slot(self._leased(self._virtual_s))
            self._virtual_s = (slot + 0.5) * slot_s
            await self._tracks.queue(self._agents, lambda: self._virtual_s)
            async with asyncio.TaskGroup() as group:
                group.create_task(centre.publish(weather, traffic))
                for index, level in enumerate(levels.tolist()):
                    group.create_task(exchange(index, level, found[index]))
            if self._raw.modalities:
                await centre.await_frames()
            self._note_peak(self._leased(self._virtual_s))  # Leases that came late have now begun too.
        await self._tracks.finish(self._agents, lambda: self._virtual_s)

    async def _fly(self, centre: Centre, first_slot_s: float, end: float) -> None:
        """Run in real time. Each agent reports and switches by itself, and the world samples its level."""
        world, slot_s = self.world, self.world.scenario.slot_s
        switched = np.zeros_like(world.levels)

        def set_level(index: int, level: int) -> None:
            rose, switched[index] = level > switched[index], level
            if rose:
                # All share one event loop, so a drone whose lease has ended may not have had its turn yet.
                self._note_peak(np.minimum(switched, self._leased(self._clock())))

        async def publish() -> None:
            with suppress(UnavailableError):  # Drones fly on while the service is away.
                await centre.publish(world.weather, self._traffic())
                if self._raw.modalities:
                    await centre.frames()

        async with asyncio.TaskGroup() as group:
            flights = [
                group.create_task(agent.run(partial(self._read_state, index), partial(set_level, index)))
                for index, agent in enumerate(self._agents)
            ]
            while world.slot < end:
                await asyncio.sleep(first_slot_s + world.slot * slot_s - self._clock())
                self._begin_slot()
                await asyncio.sleep(first_slot_s + (world.slot + _SAMPLE_AT) * slot_s - self._clock())
                levels, found = self._run_slot(switched.copy())
                group.create_task(publish())
                for index in np.flatnonzero(levels).tolist():
                    group.create_task(self._upload(index, found[index]))
                await self._tracks.queue(self._agents, lambda: self._clock() - first_slot_s)
            for flight in flights:
                flight.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(slot_s / 2):  # The run ends within its last slot, whatever the links.
                await self._tracks.finish(self._agents, lambda: self._clock() - first_slot_s)

    def _read_state(self, index: int) -> DroneState:
        return messages.drone_state(self._state.drones, index)

    def _traffic(self) -> Traffic:
        """Return the true flows, or none with raw frames, so that the service uses its own estimates."""
        return Traffic(flow_vph={}) if self._raw.modalities else messages.traffic(self.world)

    async def _upload(self, index: int, sensed: _Sensed) -> None:
        agent, raw, level = self._agents[index], self._raw, sensed.level
        times = range(self._state.resource[level])
        carried = [
            m for m, has in zip(MODALITIES, self.world.placement.sensors[index], strict=True) if has and level
        ]
        if onboard := [modality for modality in carried if modality not in raw.modalities]:
            found = [detection for detection in sensed.detections if detection.modality in onboard]
            await asyncio.gather(*(agent.upload(found, sensors=onboard) for _ in times))
        for modality in (modality for modality in carried if modality in raw.modalities):
            seed = [self.world.seed, sensed.slot, index, 5]
            frame = await asyncio.to_thread(raw.frame, modality, sensed.place, sensed.vehicles, seed)
            for _ in times:
                age_s = min(self._clock() - sensed.at_s, _OLDEST_FRAME_S) if sensed.at_s else 0
                await agent.upload_frame(*frame, age_s=age_s)

    def _leased(self, now_s: float) -> Ints:
        return np.array([agent.leases.level_at(now_s) for agent in self._agents])

    def _uploads_through(self) -> Ints:
        return np.array([link.uploads_through for link in self._links])

    def _note_peak(self, levels: Ints) -> None:
        self._peak_active = max(self._peak_active, int(np.count_nonzero(levels)))
        self._peak_power_w = max(self._peak_power_w, self._state.total_power_w(levels))

    def _begin_slot(self) -> None:
        """Set links and payloads for the world's slot. They stay so while its messages are sent."""
        world = self.world
        powered = world.powered(np.ones_like(world.levels)).tolist()
        for link, agent, loss, is_powered in zip(
            self._links, self._agents, world.trouble.loss.tolist(), powered, strict=True
        ):
            link.loss, agent.is_powered = loss, bool(is_powered)

    def _run_slot(self, leased: Ints) -> tuple[Ints, list[_Sensed]]:
        world, through = self.world, self._uploads_through()
        self.achieved.end(through)
        sensing = world.powered(leased) * world.trouble.working
        seen = world.sightings(sensing, everywhere=True)
        at_s = None if self._virtual_s else self._clock()
        found = [
            _Sensed(world.slot, at_s, place, seen.vehicle_position, detections, level)
            for place, detections, level in zip(
                world.position, messages.detections(seen, leased), sensing.tolist(), strict=True
            )
        ]
        result = world.run_slot(leased)
        self._state = result.state
        self._tracks.add(result)
        self._note_peak(result.levels)
        if world.slot > LEAD_IN_SLOTS:
            self.metrics.add(result)
            self.achieved.begin(result, through)
            self._on_slot(result)
        return result.levels, found
