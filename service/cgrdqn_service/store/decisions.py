"""Claiming a slot and committing its schedule."""

import json
import zlib
from typing import NamedTuple

from cgrdqn.operations.answers import SlotSchedule
from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.inputs import Inputs
from cgrdqn_service.store.keys import Keys
from cgrdqn_service.store.records import Fleet, Health, Memory
from cgrdqn_service.store.tally import SUMMARY_HOURS, Postings


class Commit(NamedTuple):
    """A decision made ready for the store, which is work to do off the event loop."""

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
    ) -> "Commit":
        keys = Keys(fleet.id)
        ledger = {
            kind: {score: tally.model_dump_json() for score, tally in tallies.items()}
            for kind, tallies in postings._asdict().items()
        }
        histories = (keys.schedules, keys.inputs, keys.tallies, keys.summaries)
        return Commit(
            [keys.fleet, keys.hold, *histories, keys.leases(schedule.slot)],
            [
                schedule.slot,
                fleet.definition.revision,
                zlib.compress(schedule.model_dump_json().encode(), level=1),
                inputs.pack(),
                memory.model_dump_json(),
                health.model_dump_json(),
                json.dumps(ledger, ensure_ascii=False),
                SUMMARY_HOURS,
                *(word for c in schedule.commands for word in (c.drone, f"{c.level} {c.reason}")),
            ],
        )


class DecisionStore:
    """Both calls return ok, or why not: taken already, late, or held after a restart."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def claim(self, fleet: str, slot: int, replica: str, *, insist: bool) -> str:
        """Also `claimed`, by another replica, unless this one insists."""
        keys = Keys(fleet)
        verdict, _ = await self._connection.run("claim", [keys.fleet, keys.hold], slot, replica, int(insist))
        return verdict

    async def commit(self, commit: Commit) -> str:
        """Also `stale`, if the fleet's spec has changed."""
        verdict, _ = await self._connection.run("commit", commit.keys, *commit.values)
        return verdict
