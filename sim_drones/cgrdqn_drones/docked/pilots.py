"""Joins each aircraft of the world to its agent's pilot, which talks to the service."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta

from cgrdqn.agent.pilot import Pilot
from cgrdqn.protocol.flying.flights import EarlyCause
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn.world.docks.aircraft import Aircraft
from cgrdqn_drones.docked.survey_time import moved_flight

_HANDOVER_ATTEMPTS = 3


class Cockpit:
    """One aircraft and its pilot. The fleet's clock is `ahead` of the aircraft's."""

    def __init__(self, aircraft: Aircraft, pilot: Pilot, ahead: timedelta) -> None:
        self._aircraft, self._pilot, self._ahead = aircraft, pilot, ahead
        self._reported = len(aircraft.flown)

    async def hand_over(self) -> None:
        """Tell the service of the sortie that the aircraft is already flying, if any."""
        if not (flight := self._aircraft.flight):
            return
        sortie = Sortie(**dict(moved_flight(flight.sortie, self._ahead)) | {"id": ""})
        flight.sortie = moved_flight(sortie, -self._ahead)
        self._pilot.resume(sortie)
        for _ in range(_HANDOVER_ATTEMPTS):
            if not self._pilot.briefing:
                await self.check_in()

    async def check_in(self) -> None:
        instruction = await self._pilot.check_in(self._aircraft.state)
        if instruction.launch:
            self._launch(instruction.launch)
        if instruction.come_home:
            self._come_home(instruction.come_home)

    async def run(self) -> None:
        """Check in until cancelled."""
        await self._pilot.run(lambda: self._aircraft.state, self._launch, self._come_home)

    def report_landings(self) -> None:
        for flown in self._aircraft.flown[self._reported :]:
            self._pilot.landed(moved_flight(flown, self._ahead))
        self._reported = len(self._aircraft.flown)

    def _launch(self, sortie: Sortie) -> None:
        self._aircraft.accept(moved_flight(sortie, -self._ahead))

    def _come_home(self, cause: EarlyCause) -> None:
        if flight := self._aircraft.flight:
            self._aircraft.recall(flight.sortie.id, self._aircraft.now_s, cause)


async def hand_over(cockpits: Sequence[Cockpit]) -> None:
    """Call this before docked drones check in, or the service would send them to sites that have a drone."""
    await asyncio.gather(*(cockpit.hand_over() for cockpit in cockpits))
