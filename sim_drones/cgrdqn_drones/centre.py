"""The traffic centre's side of a simulation. Its link loses nothing."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from statistics import fmean

from pydantic import BaseModel

from cgrdqn.client.http import Connection, Reply, fleet_path
from cgrdqn.errors import ConflictError, NotFoundError, UnavailableError
from cgrdqn.model.settings import Modality, Weather
from cgrdqn.protocol import fleets
from cgrdqn.protocol.counts import BIN_S
from cgrdqn.protocol.traffic import FrameStatus
from cgrdqn.world.world import World

_TIMEOUT_S = 60
_ATTEMPTS = 5
_POLL_S = 0.05


def fleet_spec(world: World, scheduler: str, stepped: bool, *, raw: bool = False) -> fleets.FleetSpec:
    scenario, placement = world.scenario, world.placement
    usual = ({"traffic_vph": fmean(site.hourly_vph)} if site.hourly_vph else {} for site in placement.sites)
    stations = zip(placement.drone_ids, placement.station.tolist(), strict=True)
    return fleets.FleetSpec(
        sites=tuple(
            fleets.FleetSite(**site.model_dump(include={*fleets.FleetSite.model_fields}) | flow)
            for site, flow in zip(placement.sites, usual, strict=True)
        ),
        drones=tuple(fleets.FleetDrone(id=name, lat=lat, lon=lon) for name, (lat, lon) in stations),
        limits=scenario.limits,
        sensing=scenario.sensing,
        reward=scenario.reward,
        confidence=scenario.confidence,
        slot_s=scenario.slot_s,
        scheduler=scheduler,
        stepped=stepped,
        hover_power_w=scenario.airframe.hover_power_w,
        # Adapt only to real detectors' scores. A simulated confidence is a probability of detection.
        perception=fleets.Perception(adapt_confidence=raw),
        simulated=True,
    )


class Centre:
    def __init__(self, connection: Connection, fleet: str) -> None:
        self._connection, self._fleet, self._path = connection, fleet, fleet_path(fleet)
        self._weather: Weather | None = None
        self.frame_outcomes: dict[str, int] = {}

    async def register(self, spec: fleets.FleetSpec) -> fleets.Clock:
        with suppress(NotFoundError):
            earlier = (await self._call("GET", "", None, fleets.FleetStatus)).spec
            if not earlier.simulated:
                raise ConflictError(
                    f"fleet {self._fleet} exists and is not a simulated one. Choose another id"
                )
            if earlier.stepped or spec.stepped:
                raise ConflictError(
                    f"fleet {self._fleet} exists, and a stepped run needs a new one to repeat exactly"
                )
        if spec.stepped:  # Traffic is counted by the minute and the bin, which must fall alike in every run.
            starts_at = datetime.fromtimestamp(time.time() // BIN_S * BIN_S, UTC)
            spec = spec.model_copy(update={"starts_at": starts_at})
        return (await self._call("PUT", "", spec, fleets.FleetStatus)).clock

    async def publish(self, weather: Weather, traffic: fleets.Traffic) -> None:
        if weather != self._weather:
            self._weather = await self._call("PUT", "/weather", weather, Weather)
        await self._call("PUT", "/traffic", traffic, fleets.Traffic)

    async def step(self, slot: int) -> None:
        await self._call("POST", "/step", fleets.Step(slot=slot), fleets.Clock)

    async def frames(self) -> FrameStatus:
        status = await self._call("GET", "/frames", None, FrameStatus)
        self.frame_outcomes |= status.outcomes
        return status

    async def await_workers(self, modalities: Sequence[Modality]) -> None:
        needs = "`cgrdqn worker --detector MODEL.onnx`" if "rgb" in modalities else "`cgrdqn worker`"
        await self._await(
            lambda frames: all(frames.workers[m] for m in modalities), f"raw frames need a {needs}"
        )

    async def await_frames(self) -> None:
        """Wait until no frame is queued, so that a stepped run repeats however fast the workers are."""
        await self._await(lambda frames: not frames.waiting, "the workers have stopped taking frames")

    async def _await(self, holds: Callable[[FrameStatus], bool], otherwise: str) -> None:
        for _ in range(round(_TIMEOUT_S / _POLL_S)):
            if holds(await self.frames()):
                return
            await asyncio.sleep(_POLL_S)
        raise UnavailableError(otherwise)

    async def _call(self, method: str, route: str, body: BaseModel | None, reply: type[Reply]) -> Reply:
        """Send a request, with retries. All of the centre's requests are safe to repeat."""
        for _ in range(_ATTEMPTS - 1):
            with suppress(UnavailableError):
                return await self._connection.call(method, self._path + route, body, reply, _TIMEOUT_S)
            await asyncio.sleep(0.5)
        return await self._connection.call(method, self._path + route, body, reply, _TIMEOUT_S)
