"""Claiming a slot and committing its schedule."""

import json
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydantic_core import from_json

from cgrdqn.model.settings import MODALITIES
from cgrdqn.model.state import FleetState
from cgrdqn.perception.gains import frame_gains
from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn_service.fleet import Fleet, Health
from cgrdqn_service.store import scripts
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.fleets import FIELDS, WholeFleet, stored_memory, whole_fleet
from cgrdqn_service.store.inputs import Inputs
from cgrdqn_service.store.keys import Keys
from cgrdqn_service.store.records import HistoryEntry, Memory
from cgrdqn_service.store.scripts import Decided, DecisionVerdict, Read
from cgrdqn_service.tally import Postings
from cgrdqn_service.trouble import Spell


class Claim(NamedTuple):
    """A claimed slot, and the fleet's records at that instant. Call `parsed` off the event loop."""

    fleet: str
    slot: int
    memory: Memory
    read: Read
    histories: bytes
    ended_inputs: bytes | None
    """The packed inputs of `slot - 2`, if it had a schedule."""

    @property
    def drone_ids(self) -> list[str]:
        return sorted(name.decode() for name in self.read.hashes[0])

    def parsed(self) -> tuple[WholeFleet, list[list[HistoryEntry]]]:
        """Return the fleet, and each drone's last two history entries, newest first."""
        by_id = sorted(zip(self.read.hashes[0], from_json(self.histories), strict=True))
        histories = [[HistoryEntry(*entry) for entry in entries] for _, entries in by_id]
        return whole_fleet(self.fleet, self.read, self.memory), histories


class Commit(NamedTuple):
    """The keys and arguments of commit.lua. Building them is slow, so do it off the event loop."""

    keys: list[str]
    values: list[str | bytes | int]

    @staticmethod
    def of(
        fleet: Fleet,
        schedule: SlotSchedule,
        inputs: Inputs,
        memory: Memory,
        health: Health,
        postings: Postings,
        closed: list[Spell],
    ) -> "Commit":
        keys = Keys(fleet.id)
        ledger = {
            kind: {score: entry.model_dump_json() for score, entry in entries.items()}
            for kind, entries in postings._asdict().items()
        }
        spells = [f"{spell.id(fleet.clock)} {json.dumps(spell)}" for spell in closed]
        histories = (keys.schedules, keys.inputs, keys.tallies, keys.summaries, keys.achieved)
        return Commit(
            [
                keys.fleet,
                keys.hold,
                *histories,
                keys.flags,
                keys.leases(schedule.slot),
                keys.unfused,
                keys.trouble,
            ],
            [
                schedule.slot,
                fleet.definition.revision,
                zlib.compress(schedule.model_dump_json().encode(), level=1),
                inputs.pack(schedule.slot),
                memory.model_dump_json(),
                health.model_dump_json(),
                json.dumps(ledger | {"spells": spells}, ensure_ascii=False),
                *(word for field in _lease_fields(schedule, inputs.state) for word in field),
            ],
        )


def _lease_fields(schedule: SlotSchedule, state: FleetState) -> Iterator[tuple[str, str]]:
    """Yield each drone's lease and, for frame.lua, each sensor's confidence and each frame's gain."""
    yield from (
        (f":{modality}", f"{value:.4f}") for modality, value in zip(MODALITIES, state.confidence, strict=True)
    )
    gains = frame_gains(state, np.array([command.level for command in schedule.commands], np.int64))
    for command, own, sensors in zip(
        schedule.commands, gains.tolist(), state.drones.sensors.tolist(), strict=True
    ):
        yield command.drone, f"{command.level} {command.reason}"
        for modality, gain, has in zip(MODALITIES, own, sensors, strict=True):
            if command.active and has:
                yield f"{command.drone}:{modality}", f"{gain:.4f}"


class DecisionStore(StorePart):
    async def claim(self, fleet: str, slot: int, replica: str, *, take_over: bool) -> Claim | DecisionVerdict:
        """Tell the other replicas that this one is deciding `slot`, or return why it may not.

        `take_over` overrides another's claim.
        """
        keys = Keys(fleet)
        touched = [keys.fleet, keys.hold, keys.inputs, *keys.by_drone]
        verdict, read, histories, ended_inputs = await self._connection.run(
            scripts.CLAIM, touched, slot, replica, int(take_over), keys.history(""), *FIELDS, "memory"
        )
        return Claim(fleet, slot, stored_memory(read), read, histories, ended_inputs) if read else verdict

    async def commit(self, commit: Commit) -> Decided:
        return await self._connection.run(scripts.COMMIT, commit.keys, *commit.values)
