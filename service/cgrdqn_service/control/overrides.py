"""Setting and cancelling overrides. One that the limits rule out is refused."""

import math
import secrets
from collections import Counter
from collections.abc import Callable

from cgrdqn.errors import BusyError, ConflictError, NotFoundError
from cgrdqn.protocol.access import Principal
from cgrdqn.protocol.changes import Change, ForceDrone, Release, SetLimits, SetPriority
from cgrdqn.protocol.overrides import (
    MadeOverride,
    Override,
    OverrideList,
    OverrideRequest,
    Steering,
    Warnings,
)
from cgrdqn.scheduling.forcing import obstacles
from cgrdqn_service.control.override_effects import warnings_of
from cgrdqn_service.decision.off_station import whereabouts
from cgrdqn_service.decision.state import Observation, observe
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.store import Store
from cgrdqn_service.store.history import Span

MAX_OVERRIDES = 500
_ATTEMPTS = 50
_CONTENDED = "others keep changing this fleet's overrides. Nothing was changed, so try again"
_REMEMBERED_S = 3_600
"""How long an ended override is kept, so that a late retry of its request cannot bring it back."""


class OverrideControl:
    def __init__(self, store: Store) -> None:
        self._store, self._checks = store, JobQueue("overrides")

    async def current(self, fleet_id: str) -> OverrideList:
        return OverrideList(overrides=(await self._store.fleets.get(fleet_id)).unended_overrides)

    async def preview(self, fleet_id: str, request: OverrideRequest, by: Principal) -> Warnings:
        whole = await self._store.fleets.get_whole(fleet_id)
        return Warnings(warnings=warnings_of(whole, _drafted(whole.fleet, request.id or "", request, by)))

    async def set(self, fleet_id: str, request: OverrideRequest, by: Principal) -> MadeOverride:
        whole = await self._store.fleets.get_whole(fleet_id)
        override_id, checked = request.id or secrets.token_hex(4), None
        for _ in range(_ATTEMPTS):
            fleet = await self._store.fleets.get(fleet_id)
            if earlier := _find(fleet, override_id):
                return MadeOverride(**dict(_repeated(fleet, earlier, request)))
            override = _drafted(fleet, override_id, request, by)
            if checked != fleet.overrides:  # If only the slot has moved on, the check still holds.
                await self._check(fleet, override, by)
                checked = fleet.overrides
            facts = override.model_dump(mode="json", include={"id", "change", "starts_at", "expires_at"})
            entry = await self._store.audit.entry(
                by, "override_set", override.summary, request.reason, **facts
            )
            if await self._store.fleets.set_overrides(fleet, [*_retained(fleet), override], entry):
                warnings = warnings_of(whole._replace(fleet=fleet), override)
                return MadeOverride(**dict(override), warnings=warnings)
        raise BusyError(_CONTENDED)

    async def cancel(self, fleet_id: str, override_id: str, reason: str | None, by: Principal) -> Override:
        for _ in range(_ATTEMPTS):
            fleet = await self._store.fleets.get(fleet_id)
            if not (override := _find(fleet, override_id)):
                raise NotFoundError("this fleet has no such override, or it ended over an hour ago")
            if override.until_slot <= fleet.open_slot:
                return override
            end = {"until_slot": fleet.open_slot, "expires_at": fleet.clock.start_of(fleet.open_slot)}
            ended = override.model_copy(update=end | {"cancelled_by": by.name})
            overrides = [ended if other is override else other for other in fleet.overrides.all]
            facts = ended.model_dump(mode="json", include={"id", "change", "expires_at"})
            entry = await self._store.audit.entry(by, "override_cancelled", ended.summary, reason, **facts)
            if await self._store.fleets.set_overrides(fleet, overrides, entry):
                return ended
        raise BusyError(_CONTENDED)

    async def _check(self, fleet: Fleet, override: Override, by: Principal) -> None:
        match override.change:
            case ForceDrone(drone=drone) | Release(drone=drone) if not await self._store.fleets.has_drone(
                fleet.id, drone
            ):
                raise NotFoundError("no such drone in this fleet")
            case SetPriority(site=site) if site not in (known.id for known in fleet.spec.sites):
                raise NotFoundError("no such site in this fleet")
        if not _may_break_limits(override):
            return
        whole = await self._store.fleets.get_whole(fleet.id)
        histories = await self._store.history.load(fleet.id, [d.id for d in whole.drones], Span(limit=2))
        slot = whole.fleet.clock.slot + 1
        seen: dict[object, Observation] = {}

        def seen_under(steering: Steering) -> Observation:
            key = (*steering.changed_limits.items(), *steering.released)  # Only these alter the state.
            if key not in seen:
                seen[key] = observe(whole, histories, slot, steering)
            return seen[key]

        refusal = await self._checks.run(lambda: _refusal(fleet, seen_under, override))
        if refusal:
            entry = await self._store.audit.entry(
                by, "override_refused", f"{override.summary}: {refusal}", override.reason
            )
            await self._store.audit.note(fleet.id, entry)
            raise ConflictError(refusal)


def _find(fleet: Fleet, override_id: str) -> Override | None:
    return next((override for override in fleet.overrides.all if override.id == override_id), None)


def _life_slots(fleet: Fleet, request: OverrideRequest) -> int:
    return math.ceil(request.expires_in_s * 1000 / fleet.spec.slot_ms)


def _repeated(fleet: Fleet, earlier: Override, request: OverrideRequest) -> Override:
    """Return `earlier` if the request is a retry of it. Otherwise the id is taken, so raise."""
    same_length = earlier.until_slot - earlier.from_slot == _life_slots(fleet, request)
    same_life = same_length or earlier.cancelled_by  # Cancelling has shortened it.
    if not same_life or (earlier.change, earlier.reason) != (request.change, request.reason):
        raise ConflictError("another override already has that id")
    return earlier


def _in_words(fleet: Fleet, change: Change) -> str:
    """Return the change in words, calling a site by its name if it has one."""
    if isinstance(change, SetPriority):
        names = {site.id: site.name for site in fleet.spec.sites}
        change = change.model_copy(update={"site": names.get(change.site) or change.site})
    return str(change)


def _drafted(fleet: Fleet, override_id: str, request: OverrideRequest, by: Principal) -> Override:
    until_slot = fleet.open_slot + _life_slots(fleet, request)
    return Override(
        id=override_id,
        change=request.change,
        summary=_in_words(fleet, request.change),
        author=by.name,
        reason=request.reason,
        from_slot=fleet.open_slot,
        until_slot=until_slot,
        starts_at=fleet.clock.start_of(fleet.open_slot),
        expires_at=fleet.clock.start_of(until_slot),
    )


def _retained(fleet: Fleet) -> list[Override]:
    """Return the overrides that have not ended, and as many recently ended ones as there is room for."""
    slot, overrides = fleet.clock.slot, fleet.overrides.all
    if sum(override.until_slot > fleet.open_slot for override in overrides) >= MAX_OVERRIDES:
        raise ConflictError(f"the fleet already has {MAX_OVERRIDES} overrides, the limit. Cancel one first")
    ends = sorted((override.until_slot for override in overrides), reverse=True)
    cutoff_slot = max([slot - _REMEMBERED_S // fleet.spec.slot_s, *ends[2 * MAX_OVERRIDES :]])
    return [override for override in overrides if override.until_slot > cutoff_slot]


def _may_break_limits(override: Override) -> bool:
    change = override.change
    return isinstance(change, SetLimits) or (isinstance(change, ForceDrone) and change.level > 0)


def _refusal(fleet: Fleet, seen_under: Callable[[Steering], Observation], new: Override) -> str | None:
    """Return why `new` breaks a limit, in its first slot or when another override ends, or else None."""
    others = [o for o in fleet.overrides.all if o.until_slot > new.from_slot]
    forced = Counter(o.change.drone for o in others if isinstance(o.change, ForceDrone | Release))
    # Limits can tighten only when a changed limit ends, or an order ends and an earlier one applies again.
    tightening = (
        o
        for o in others
        if isinstance(o.change, SetLimits)
        or (isinstance(o.change, ForceDrone | Release) and forced[o.change.drone] > 1)
    )
    ends = {other.until_slot for other in tightening if other.until_slot < new.until_slot}
    target = new.change.drone if isinstance(new.change, ForceDrone) else None
    if target and (pause := Steering.in_slot(others, new.from_slot).pause):
        return f"drone {target} cannot be forced on: {pause.detail}"

    def blocked(overrides: list[Override], slot: int) -> dict[str, str]:
        steering = Steering.in_slot(overrides, slot)
        seen = seen_under(steering)
        away = whereabouts(seen.orders)
        return {drone: away.get(drone, why) for drone, why in obstacles(seen.state, steering.orders).items()}

    for slot in (new.from_slot, *sorted(ends)):
        when = "" if slot == new.from_slot else f" from {fleet.clock.start_of(slot):%Y-%m-%dT%H:%M:%SZ}"
        blocked_already = blocked(others, slot)
        for drone, obstacle in blocked([*others, new], slot).items():
            if drone == target:
                return f"drone {drone} cannot be forced on{when}: {obstacle}"
            if drone not in blocked_already:
                return (
                    f"drone {drone} is forced on, and could not stay so{when}: {obstacle}. Cancel that first"
                )
    return None
