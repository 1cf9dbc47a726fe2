"""The traffic centre's side of a simulation. Its link loses nothing."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import httpx
from pydantic import BaseModel

from cgrdqn.client.http import Connection, Reply, direct_transport, fleet_path
from cgrdqn.errors import ConflictError, NotFoundError, UnavailableError
from cgrdqn.model.settings import Modality, Weather
from cgrdqn.protocol import fleets
from cgrdqn.protocol.traffic import FrameStatus
from cgrdqn.world.world import World
from cgrdqn_drones import messages
from cgrdqn_drones.docked.mast import Mast

_TIMEOUT_S = 60
_ATTEMPTS = 5
_POLL_S = 0.05


@dataclass(frozen=True)
class Service:
    url: str
    token: str
    fleet: str
    transport: Callable[[], httpx.AsyncBaseTransport] = direct_transport


class Conditions(NamedTuple):
    weather: Weather
    traffic: fleets.Traffic


class Centre:
    def __init__(self, connection: Connection, fleet: str, world: World, *, raw: bool) -> None:
        """With `raw` frames it publishes no flows, so that the service uses its own estimates."""
        self._world, self._is_raw, self._mast = world, raw, world.airfield and Mast(world.airfield)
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
        return (await self._call("PUT", "", spec, fleets.FleetStatus)).clock

    def observe(self) -> Conditions:
        world = self._world
        weather = self._mast.report(world.weather) if self._mast else world.weather
        return Conditions(weather, fleets.Traffic(flow_vph={}) if self._is_raw else messages.traffic(world))

    async def publish(self, conditions: Conditions) -> None:
        weather, traffic = conditions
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
