"""A drone's side of flying sorties: checking in, asking leave to launch, and knowing when to come home."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from cgrdqn.client.http import Connection
from cgrdqn.errors import CgrdqnError, UnavailableError
from cgrdqn.protocol.flying.briefings import CHECK_IN_S, LEAVE_S, MAX_FLOWN, Briefing, CheckIn
from cgrdqn.protocol.flying.flights import LAUNCH_GRACE_S, LINK_LOST_S, EarlyCause, FlightState, FlownSortie
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn.protocol.reports import ReportedPhase

log = logging.getLogger(__name__)

_ATTEMPTS = 3
_POLL_S = _RETRY_S = 1
_LEASE_AHEAD_SLOTS = 4
"""A report shapes the slot after next, the sensors take one to warm up, and one report may be lost."""
_LEAVING_SLOTS = _LEASE_AHEAD_SLOTS + 1
"""A visit may end in the middle of a slot."""
_KEPT = 1_000


class Instruction(NamedTuple):
    """What the aircraft is to do now. With neither, it carries on."""

    launch: Sortie | None = None
    """Take off at once and fly this. No sortie is ever given twice."""
    come_home: EarlyCause | None = None
    """Turn for home. It is repeated until the aircraft says that it is returning."""


class Pilot:
    """Tells an aircraft when to launch and when to come home. It commands nothing itself."""

    def __init__(self, connection: Connection, path: str, instance: str, clock: Callable[[], float]) -> None:
        self._connection, self._path, self._instance, self._clock = connection, path, instance, clock
        self.briefing: Briefing | None = None
        """The latest. Its `next` sortie can be loaded into the aircraft ahead of time."""
        self._state: FlightState | None = None
        self._read_state: Callable[[], FlightState] | None = None
        self._told: object = None
        self._flying: Sortie | None = None
        self._resumed: Sortie | None = None
        self._launched, self._flown = deque[str](maxlen=_KEPT), deque[FlownSortie](maxlen=_KEPT)
        self._seq, self._last_logged = 0, ""
        self._heard_s = self._due_s = clock()
        self._turn = asyncio.Lock()

    def resume(self, sortie: Sortie) -> None:
        """Say that a simulated aircraft starts in the air, on a sortie that the service did not give it."""
        self._flying = self._resumed = sortie
        self._launched.append(sortie.id)

    def landed(self, flown: FlownSortie) -> None:
        """Queue what happened on a sortie. Check-ins carry it until it is acknowledged."""
        self._flown.append(flown)
        self._told = None

    async def check_in(self, state: FlightState) -> Instruction:
        """Return what to do now. Call it every second or two: it calls the service only when that is due.

        It raises nothing for a failure or a refusal, as the aircraft must still be told to come home.
        """
        async with self._turn:
            self._state = state
            has_news = _gist(state) != self._told
            if (has_news or self._clock() >= self._due_s) and not self._sortie_due(state):
                await self._call(state, None)
            if (sortie := self._sortie_due(state)) and await self._has_leave(state, sortie):
                self._flying = sortie
                self._launched.append(sortie.id)
                return Instruction(launch=sortie)
            return Instruction(come_home=self._why_come_home(state, self._fleet_time_s()))

    async def run(
        self,
        read_state: Callable[[], FlightState],
        launch: Callable[[Sortie], None],
        come_home: Callable[[EarlyCause], None],
    ) -> None:
        """Check in and pass on each instruction, until cancelled. The callbacks must return at once."""
        self._read_state = read_state
        while True:
            instruction = await self.check_in(read_state())
            if instruction.launch:
                launch(instruction.launch)
            if instruction.come_home:
                come_home(instruction.come_home)
            await asyncio.sleep(_POLL_S)

    def reported_phase(self, slot_s: float) -> ReportedPhase | None:
        """Return the phase for a report, or None if this drone flies no sorties."""
        # Read afresh, as the aircraft may have turned for home since the last check-in.
        if (state := self._read_state() if self._read_state else self._state) is None:
            return None
        visits = self._flying.visits if self._flying and self._flying.id == state.sortie else ()
        now_s, spans = self._fleet_time_s(), [(v.arrive.timestamp(), v.leave.timestamp()) for v in visits]
        if state.phase == "outbound":
            ahead_s = _LEASE_AHEAD_SLOTS * slot_s
            if any(arrive_s - ahead_s <= now_s < leave_s for arrive_s, leave_s in spans):
                return "arriving"
        elif state.phase == "on_station":
            soon_s = now_s + _LEAVING_SLOTS * slot_s
            ends_s = [leave_s for arrive_s, leave_s in spans if arrive_s <= now_s]
            if (ends_s and ends_s[-1] <= soon_s) or self._why_come_home(state, soon_s):
                return "leaving"
        return state.phase

    def _fleet_time_s(self) -> float:
        return (self.briefing.time.timestamp() if self.briefing else 0) + self._clock() - self._heard_s

    def _sortie_due(self, state: FlightState) -> Sortie | None:
        sortie = self.briefing.next if self.briefing and state.phase == "docked" else None
        if not sortie or sortie.id in self._launched:
            return None
        return sortie if 0 <= self._fleet_time_s() - sortie.launch.timestamp() <= LAUNCH_GRACE_S else None

    async def _has_leave(self, state: FlightState, sortie: Sortie) -> bool:
        asked_s = await self._call(state, sortie.id)
        if asked_s is None or not self.briefing:
            return False
        if refusal := self.briefing.refusal:
            self._log(f"sortie {sortie.id} may not launch: {refusal.detail}")
        return self.briefing.leave == sortie.id and self._clock() - asked_s <= LEAVE_S

    def _why_come_home(self, state: FlightState, by_s: float) -> EarlyCause | None:
        if state.phase in ("docked", "returning"):
            return None
        recall = self.briefing.recall if self.briefing else None
        if recall and recall.sortie == state.sortie and by_s >= recall.at.timestamp():
            return recall.cause
        return "link" if self._clock() - self._heard_s > LINK_LOST_S else None

    async def _call(self, state: FlightState, asks_leave: str | None) -> float | None:
        """Check in, and keep the briefing. Return when the request was sent, or None if none was answered."""
        self._told, launched = _gist(state), self._launched[-1] if self._launched else None
        for _ in range(_ATTEMPTS):
            self._seq, sent_s, flown = self._seq + 1, self._clock(), tuple(islice(self._flown, MAX_FLOWN))
            body = CheckIn(
                instance=self._instance,
                seq=self._seq,
                state=state,
                asks_leave=asks_leave,
                launched=launched,
                flown=flown,
                resumed=self._resumed,
            )
            try:
                briefing = await self._connection.call("POST", self._path, body, Briefing, LEAVE_S / 2)
            except UnavailableError:
                continue
            except CgrdqnError as error:
                self._log(f"a check-in was refused: {error}")
                break
            for _ in flown:
                self._flown.popleft()
            self._resumed = None
            self.briefing, self._heard_s, self._due_s = briefing, self._clock(), sent_s + CHECK_IN_S
            return sent_s
        self._due_s = self._clock() + _RETRY_S
        return None

    def _log(self, text: str) -> None:
        """Log `text` if it changed."""
        if text != self._last_logged:
            log.warning("%s", text)
        self._last_logged = text


def _gist(state: FlightState) -> object:
    """Return the parts of a state whose change is worth a check-in of its own."""
    return state.phase, state.sortie, state.drone_fit, state.dock_fit
