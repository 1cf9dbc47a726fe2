"""A run of the world's drones against a service, each with the real agent over its own lossy link."""

import math
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import asdict
from datetime import timedelta

from cgrdqn.client.http import Connection
from cgrdqn.errors import CgrdqnError
from cgrdqn.world.world import LEAD_IN_SLOTS, SlotResult, World
from cgrdqn_drones.centre import Centre, Service
from cgrdqn_drones.docked.logbook import Event, Logbook
from cgrdqn_drones.docked.pilots import Cockpit, hand_over
from cgrdqn_drones.drone import SimulatedDrone
from cgrdqn_drones.link import LossTally
from cgrdqn_drones.paces import VirtualClock, run_live, run_stepped
from cgrdqn_drones.raw import RawFrames
from cgrdqn_drones.specs import spec_to_fly
from cgrdqn_drones.squadron import Squadron
from cgrdqn_drones.summary import Summary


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
        self.world, self.tally = world, LossTally()
        self._service, self._scheduler, self._on_slot = service, scheduler, on_slot
        self._raw, self._clock = raw or RawFrames(), clock
        self._squadron = Squadron(world, self._note_slot)
        self.metrics, self.achieved = self._squadron.metrics, self._squadron.achieved
        self._logbook = Logbook(world.airfield, len(world.site_ids)) if world.airfield else None
        self.events: list[Event] = []
        """The launches, arrivals and landings of the latest slot."""
        self._frames: dict[str, int] = {}

    async def run(self, slots: int | None, *, stepped: bool) -> None:
        """Run `slots` slots after the lead-in, or until cancelled."""
        service, world, squadron, raw = self._service, self.world, self._squadron, self._raw
        end, virtual = math.inf if slots is None else LEAD_IN_SLOTS + slots, VirtualClock()
        async with AsyncExitStack() as stack:
            connection = Connection(service.url, service.token, service.transport())
            stack.push_async_callback(connection.aclose)
            for index in range(len(world.levels)):
                clock = virtual if stepped else self._clock
                drone = SimulatedDrone(world, index, service, self.tally, clock, stepped=stepped)
                squadron.drones.append(await stack.enter_async_context(drone))
            centre = Centre(connection, service.fleet, world, raw=bool(raw.modalities))
            self._frames = centre.frame_outcomes
            first_s = await self._join(centre, stepped)
            try:
                if stepped:
                    await run_stepped(squadron, centre, raw, virtual, end)
                else:
                    await run_live(squadron, centre, raw, self._clock, first_s, end)
            except* CgrdqnError as errors:
                raise errors.exceptions[0] from None
            squadron.end()

    def summary(self) -> Summary:
        world, squadron, metrics = self.world, self._squadron, self.metrics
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
            max_active=squadron.state.max_active,
            peak_active=squadron.peak_active,
            max_power_w=squadron.state.max_power_w,
            peak_power_w=squadron.peak_power_w,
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
            flights=self._logbook.summary() if self._logbook else None,
            **asdict(self.tally),
        )

    async def _join(self, centre: Centre, stepped: bool) -> float:
        """Register the fleet. Return when a live run's first slot begins, on the agents' clock."""
        world, modalities, slot_s = self.world, self._raw.modalities, self.world.scenario.slot_s
        spec = spec_to_fly(world, self._scheduler, stepped, raw=bool(modalities))
        clock, heard_s = await centre.register(spec), self._clock()
        first_s = heard_s + clock.slot_ends_in_ms / 1000
        if modalities:
            await centre.await_workers(modalities)
            first_s += math.ceil((self._clock() - first_s) / slot_s) * slot_s
        await centre.publish(centre.observe())
        if airfield := world.airfield:
            begins_s = (
                spec.starts_at.timestamp() if spec.starts_at else clock.time_ms / 1000 + first_s - heard_s
            )
            ahead, squadron = timedelta(seconds=round(begins_s - airfield.now_s, 1)), self._squadron
            airfield.stop_dispatching()
            crews = zip(airfield.aircraft, squadron.drones, strict=True)
            squadron.cockpits = [Cockpit(aircraft, drone.pilot, ahead) for aircraft, drone in crews]
            await hand_over(squadron.cockpits)
        return first_s

    def _note_slot(self, result: SlotResult) -> None:
        if self._logbook:
            self.events = self._logbook.note_slot()
        self._on_slot(result)
