"""Queries on one slot: its schedule, why a drone was on or off, and what another scheduler would do."""

import asyncio

from cgrdqn.errors import InputError, NotFoundError
from cgrdqn.model.settings import Name
from cgrdqn.protocol.answers import Explanation, LevelChange, Replay, SlotSchedule
from cgrdqn.protocol.policies import Digest
from cgrdqn.protocol.schedule import Command
from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.forcing import decide_under, explain_under
from cgrdqn.scheduling.registry import built_in
from cgrdqn_service.decision.absent import name_absent_drones
from cgrdqn_service.decision.policies import PolicyKeeper
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.queries.history import with_achieved
from cgrdqn_service.queries.periods import Moment
from cgrdqn_service.store import Store
from cgrdqn_service.store.history import Span

_NO_SCHEDULE = "has no schedule: the service or its store was away or late, or the fleet was new"


class ReplayQuery(Moment):
    scheduler: Name | None = None
    """Default: the one that decided, or `cgr-dqn` if a policy is given."""
    policy: Digest | None = None
    """Default: the one that decided, or else the one in use."""


class Replays:
    def __init__(self, store: Store, policies: PolicyKeeper, plan_queue: JobQueue) -> None:
        self._store, self._policies, self._plan_queue = store, policies, plan_queue

    async def schedule(self, fleet_id: str, moment: Moment) -> SlotSchedule:
        slot = moment.slot_in(await self._store.fleets.get(fleet_id))
        if schedule := await self._find(fleet_id, slot):
            return schedule
        raise NotFoundError(f"slot {slot} {_NO_SCHEDULE}")

    async def why(self, fleet_id: str, drone: str, moment: Moment) -> Explanation:
        fleet = await self._store.fleets.get(fleet_id)
        slot = moment.slot_in(fleet)
        schedule = await self._find(fleet_id, slot)
        command = next((c for c in schedule.commands if c.drone == drone), None) if schedule else None
        if not command and not any(await self._store.history.load(fleet_id, [drone], Span(limit=1))):
            raise NotFoundError("no such drone has reported to this fleet within its retention")
        (entries,) = await self._store.history.load(fleet_id, [drone], Span.only(slot))
        level, commanded = entries[0].level if entries else None, command.level if command else 0

        reason, answer = _command_in_words(schedule, command)
        if level is not None and level != commanded:
            answer += (
                f". But it reported running at level {level}" if level else ". But it reported being off"
            )
            answer += ", as a drone does if its lease does not reach it" if not level else ""
        elif level is None and commanded and slot < fleet.clock.slot:
            answer += ". No report came in that slot, so what it really did is unknown"
        return Explanation(
            drone=drone,
            slot=slot,
            starts_at=fleet.clock.start_of(slot),
            commanded=commanded,
            level=level,
            reason=reason,
            answer=answer + ".",
        )

    async def replay(self, fleet_id: str, query: ReplayQuery) -> Replay:
        original = await self.schedule(fleet_id, query)
        spec = (await self._store.fleets.get(fleet_id)).spec
        stored = await self._store.history.inputs(fleet_id, Span.only(original.slot))
        name = query.scheduler or (CgrDqn.name if query.policy else original.scheduler)
        if query.policy and name != CgrDqn.name:
            raise InputError(f"policy: only {CgrDqn.name} uses one")
        digest = (query.policy or original.policy) if name == CgrDqn.name else None
        policy = await self._policies.get(digest) if digest else self._policies.current
        scheduler = built_in(name, policy)

        def decide_again() -> SlotSchedule:
            for state, orders in stored:
                schedule = explain_under(state, decide_under(scheduler, state, orders), name, orders)
                name_absent_drones(schedule, state, orders, spec)
                maker = {"policy": policy.digest if name == CgrDqn.name else None, "fallback": None}
                return original.model_copy(
                    update=dict(schedule) | maker | {"replica": None, "achieved": None}
                )
            raise NotFoundError(
                "what that slot was decided from is not kept, as it is from before an upgrade"
            )

        replayed = await self._plan_queue.run(decide_again)
        changes = [
            LevelChange(drone=was.drone, was=was.level, now=now.level)
            for was, now in zip(original.commands, replayed.commands, strict=True)
            if was.level != now.level
        ]
        return Replay(original=original, replayed=replayed, changes=changes)

    async def _find(self, fleet_id: str, slot: int) -> SlotSchedule | None:
        found = await self._store.history.schedules(fleet_id, Span.only(slot))
        achieved = await self._store.history.achievements(fleet_id, Span.only(slot))
        return await asyncio.to_thread(lambda: next(with_achieved(found, achieved), None))


def _command_in_words(schedule: SlotSchedule | None, command: Command | None) -> tuple[str, str]:
    if schedule is None:
        return "no_schedule", f"Off: the slot {_NO_SCHEDULE}"
    if command is None:
        return "not_in_fleet", "Off: it was not in the fleet when the slot was decided"
    return command.reason, f"{f'On at level {command.level}' if command.active else 'Off'}: {command.detail}"
