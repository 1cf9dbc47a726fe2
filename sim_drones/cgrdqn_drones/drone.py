"""One simulated drone: the real agent, its lossy link, and its payload's uploads."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cgrdqn.agent import Agent, Detection, DroneState
from cgrdqn.model.arrays import Floats
from cgrdqn.model.settings import MODALITIES
from cgrdqn.protocol.reports import ReportReply
from cgrdqn.world.world import World
from cgrdqn_drones.centre import Service
from cgrdqn_drones.link import LossTally, LossyLink
from cgrdqn_drones.raw import RawFrames

_OLDEST_SCAN_S = 30
_STEPPED_TIMEOUT_S = 60
_LIVE_TIMEOUT_S = 0.02


class Sensed(NamedTuple):
    """What one drone sensed in one slot."""

    slot: int
    place: Floats
    vehicles: Floats
    detections: list[Detection]
    uploads: int
    """How often it is sent. 0 if the payload is off or dead."""


class SimulatedDrone(Agent):
    """An agent whose payload may have no power, whatever its lease allows."""

    is_powered = True

    def __init__(
        self,
        world: World,
        index: int,
        service: Service,
        tally: LossTally,
        clock: Callable[[], float],
        *,
        stepped: bool,
    ) -> None:
        rng, placement = np.random.default_rng([world.seed, index, 2]), world.placement
        self.link = LossyLink(
            service.transport(), world.trouble.loss[index], rng, tally, real_time=not stepped
        )
        super().__init__(
            service.url,
            service.fleet,
            placement.drone_ids[index],
            service.token,
            transport=self.link,
            clock=clock,
            min_timeout_s=_STEPPED_TIMEOUT_S if stepped else _LIVE_TIMEOUT_S,
        )
        self._seed, self._index = world.seed, index
        self._carried = [m for m, has in zip(MODALITIES, placement.sensors[index], strict=True) if has]

    async def report(self, state: DroneState, level: int = 0) -> ReportReply | None:
        return await super().report(state, level * self.is_powered)

    async def send(self, sensed: Sensed, at_s: float, raw: RawFrames) -> None:
        """Upload what was sensed at `at_s`, with its age, so that the service files it in its own slot."""
        if not sensed.uploads or (age_s := self._age_s(at_s)) > _OLDEST_SCAN_S:
            return
        times = range(sensed.uploads)
        if onboard := [modality for modality in self._carried if modality not in raw.modalities]:
            found = [detection for detection in sensed.detections if detection.modality in onboard]
            await asyncio.gather(*(self.upload(found, age_s=age_s, sensors=onboard) for _ in times))
        for modality in (modality for modality in self._carried if modality in raw.modalities):
            seed = [self._seed, sensed.slot, self._index, 5]
            frame = await asyncio.to_thread(raw.frame, modality, sensed.place, sensed.vehicles, seed)
            for _ in times:
                if (age_s := self._age_s(at_s)) <= _OLDEST_SCAN_S:
                    await self.upload_frame(*frame, age_s=age_s)

    def _age_s(self, at_s: float) -> float:
        return max(0, self._clock() - at_s)
