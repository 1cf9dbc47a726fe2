"""Setting and cancelling overrides. One that the limits rule out is refused."""

import asyncio
import math
import secrets
from dataclasses import replace

from cgrdqn.errors import ConflictError, NotFoundError
from cgrdqn.model.state import FleetState
from cgrdqn.operations.access import Holder
from cgrdqn.operations.overrides import (
    ForceDrone,
    Override,
    OverrideList,
    OverrideRequest,
    SetLimits,
    SetPriority,
    Steering,
)
from cgrdqn.scheduling.forcing import obstacles
from cgrdqn_service.observation import observe
from cgrdqn_service.store import Store
from cgrdqn_service.store.history import Span
from cgrdqn_service.store.records import Fleet

MAX_OVERRIDES = 500
_REMEMBERED_S = 3_600
"""After its end, so that a late repeat of a request cannot bring an override back."""


class Overriding:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def current(self, fleet_id: str) -> OverrideList:
        fleet = await self._store.fleets.get(fleet_id)
        unended = (o for o in fleet.overrides.all if o.until_slot > max(fleet.clock.slot, o.from_slot))
        return OverrideList(overrides=list(unended))

    async def set(self, fleet_id: str, request: OverrideRequest, by: Holder) -> Override:
        override_id, state = request.id or secrets.token_hex(4), None
        while True:
            fleet = await self._store.fleets.get(fleet_id)
            if earlier := _find(fleet, override_id):
                if (earlier.change, earlier.reason) != (request.change, request.reason):
                    raise ConflictError("another override already has that id")
                return earlier
            override = _drafted(fleet, override_id, request, by)
            await self._check_target(fleet, override)
            if _may_break_limits(override):
                if state is None:  # That takes a while, so the fleet is read again afterwards.
                    state = await self._observe(fleet_id)
                    continue
                if refusal := await asyncio.to_thread(_refusal, fleet, state, override):
                    summary = f"{override.summary}: {refusal}"
                    entry = await self._store.audit.entry(by, "override_refused", summary, request.reason)
                    await self._store.audit.note(fleet_id, entry)
                    raise ConflictError(refusal)
            facts = override.model_dump(mode="json", include={"id", "change", "starts_at", "expires_at"})
            entry = await self._store.audit.entry(
                by, "override_set", override.summary, request.reason, **facts
            )
            if await self._store.fleets.set_overrides(fleet, [*_worth_keeping(fleet), override], entry):
                return override

    async def cancel(self, fleet_id: str, override_id: str, reason: str | None, by: Holder) -> Override:
        while True:
            fleet = await self._store.fleets.get(fleet_id)
            if not (override := _find(fleet, override_id)):
                raise NotFoundError("this fleet has no such override, or it ended over an hour ago")
            if override.until_slot <= fleet.open_slot:
                return override
            end = {"until_slot": fleet.open_slot, "expires_at": fleet.clock.start_of(fleet.open_slot)}
            ended = override.model_copy(update=end | {"cancelled_by": by.name})
            overrides = [ended if other is override else other for other in fleet.overrides.all]
            entry = await self._store.audit.entry(
                by, "override_cancelled", ended.summary, reason, id=ended.id
            )
            if await self._store.fleets.set_overrides(fleet, overrides, entry):
                return ended

    async def _check_target(self, fleet: Fleet, override: Override) -> None:
        match override.change:
            case ForceDrone(drone=drone) if not await self._store.fleets.has_drone(fleet.id, drone):
                raise NotFoundError("no such drone in this fleet")
            case SetPriority(site=site) if site not in (known.id for known in fleet.spec.sites):
                raise NotFoundError("no such site in this fleet")

    async def _observe(self, fleet_id: str) -> FleetState:
        whole = await self._store.fleets.get_whole(fleet_id)
        histories = await self._store.history.load(fleet_id, [d.id for d in whole.drones], Span(limit=2))
        return (await asyncio.to_thread(observe, whole, histories, whole.fleet.clock.slot + 1)).state


def _find(fleet: Fleet, override_id: str) -> Override | None:
    return next((override for override in fleet.overrides.all if override.id == override_id), None)


def _drafted(fleet: Fleet, override_id: str, request: OverrideRequest, by: Holder) -> Override:
    until_slot = fleet.open_slot + math.ceil(request.expires_in_s * 1000 / fleet.spec.slot_ms)
    return Override(
        id=override_id,
        change=request.change,
        summary=str(request.change),
        author=by.name,
        reason=request.reason,
        from_slot=fleet.open_slot,
        until_slot=until_slot,
        starts_at=fleet.clock.start_of(fleet.open_slot),
        expires_at=fleet.clock.start_of(until_slot),
    )


def _worth_keeping(fleet: Fleet) -> list[Override]:
    """Those not ended, and as many of the latest ended ones as there is room for."""
    slot, overrides = fleet.clock.slot, fleet.overrides.all
    if sum(override.until_slot > fleet.open_slot for override in overrides) >= MAX_OVERRIDES:
        raise ConflictError(f"the fleet already has {MAX_OVERRIDES} overrides, the limit. Cancel one first")
    ends = sorted((override.until_slot for override in overrides), reverse=True)
    forgotten = max([slot - _REMEMBERED_S // fleet.spec.slot_s, *ends[2 * MAX_OVERRIDES :]])
    return [override for override in overrides if override.until_slot > forgotten]


def _may_break_limits(override: Override) -> bool:
    change = override.change
    return isinstance(change, SetLimits) or (isinstance(change, ForceDrone) and change.level > 0)


def _refusal(fleet: Fleet, state: FleetState, new: Override) -> str | None:
    """Looks at its first slot, and at each later one in which another override ends."""
    others = fleet.overrides.all
    ends = {other.until_slot for other in others if new.from_slot < other.until_slot < new.until_slot}
    target = new.change.drone if isinstance(new.change, ForceDrone) else None
    if target and (pause := Steering.in_slot(others, new.from_slot).pause):
        return f"{target} cannot be forced on: {pause.detail}"

    def blocked(overrides: list[Override], slot: int) -> dict[str, str]:
        steering = Steering.in_slot(overrides, slot)
        rules = fleet.spec.model_copy(update={"limits": steering.limits(fleet.spec.limits)})
        return obstacles(replace(state, rules=rules), steering.orders)

    for slot in (new.from_slot, *sorted(ends)):
        when = "" if slot == new.from_slot else f" from {fleet.clock.start_of(slot):%Y-%m-%dT%H:%M:%SZ}"
        for drone, obstacle in blocked([*others, new], slot).items():
            if drone == target:
                return f"{drone} cannot be forced on{when}: {obstacle}"
            if drone not in blocked(others, slot):
                return f"{drone} is forced on, and could not stay so{when}: {obstacle}. Cancel that first"
    return None
