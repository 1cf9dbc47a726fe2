"""Operators' questions about the present and the past."""

import asyncio
import math
import re
from datetime import datetime
from typing import Annotated, TypeVar

import numpy as np
from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field

from cgrdqn.errors import NotFoundError
from cgrdqn.model.settings import Frozen, Name
from cgrdqn.scheduling.estimation import Links
from cgrdqn.wire import Counter, Id, Report
from cgrdqn_service.store import Store
from cgrdqn_service.store.history import Span
from cgrdqn_service.store.records import DroneMemory, Fleet, SlotSchedule

Entry = TypeVar("Entry")
_MAX_PAGE_ROWS = 50_000
"""Commands and sites on one page of schedules."""


def _is_iso(text: object) -> object:
    """Pydantic would read 20260302 as seconds since 1970."""
    if not re.match(r"\d{4}-", str(text)):
        raise ValueError("expected a time such as 2026-03-02T07:00:00Z")
    return text


_Time = Annotated[AwareDatetime, BeforeValidator(_is_iso)]


class Period(Frozen):
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100
    since: _Time | None = None
    """From the slot that holds this time."""
    until: _Time | None = None
    """Up to the slot that holds this time."""
    before_slot: Counter | None = None
    """For the next page, the last page's `next_before_slot`."""

    def span(self, fleet: Fleet, most: int = 1_000) -> Span:
        """With one entry more than a page, which shows whether another page follows."""
        first = fleet.clock.slot_at(round(self.since.timestamp() * 1000)) if self.since else 0
        last = fleet.clock.slot_at(round(self.until.timestamp() * 1000)) if self.until else math.inf
        if self.before_slot is not None:
            last = min(last, self.before_slot - 1)
        return Span(min(self.limit, most) + 1, first, last)


class ScheduleFilter(Period):
    drone: Id | None = None
    """Keep only this drone's commands."""
    site: Name | None = None
    """Keep only this site's results."""


class Page(BaseModel):
    next_before_slot: int | None
    """Null on the last page."""


class SchedulePage(Page):
    schedules: list[SlotSchedule]


class LoadSample(BaseModel):
    slot: int
    time: datetime
    load: float | None
    battery_pct: float | None
    commanded: int
    level: int
    """What the drone said it was really running."""


class LoadPage(Page):
    samples: list[LoadSample]


class VehicleCount(BaseModel):
    slot: int
    time: datetime
    vehicles: int
    """The most that any one sensor detected in the slot."""


class VehiclePage(Page):
    counts: list[VehicleCount]


class SiteStatus(BaseModel):
    id: str
    last_count: VehicleCount | None
    """Null if nobody has seen it."""


class DroneStatus(BaseModel):
    id: str
    silent: bool
    report_slot: int
    report: Report
    commanded: int
    """The level commanded for that report's slot, to compare with its `level`."""
    delivery: float


class Queries:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def schedules(self, fleet_id: str, query: ScheduleFilter) -> SchedulePage:
        fleet, drones, _ = await self._store.fleets.get_whole(fleet_id)
        span = query.span(fleet, most=_MAX_PAGE_ROWS // (len(drones) + len(fleet.spec.sites)))
        schedules = await asyncio.to_thread(list, await self._store.history.schedules(fleet_id, span))
        page, cursor = _cut(schedules, [schedule.slot for schedule in schedules], span)
        for schedule in page:
            schedule.commands = [c for c in schedule.commands if query.drone in (None, c.drone)]
            schedule.sites = [site for site in schedule.sites if query.site in (None, site.id)]
        # One that has since been removed still has its history.
        if query.drone not in (None, *(drone.id for drone in drones)) and not any(s.commands for s in page):
            raise NotFoundError("no such drone in this fleet, or on this page of its history")
        if query.site not in (None, *(site.id for site in fleet.spec.sites)) and not any(
            s.sites for s in page
        ):
            raise NotFoundError("no such site in this fleet, or on this page of its history")
        return SchedulePage(schedules=page, next_before_slot=cursor)

    async def load(self, fleet_id: str, drone: str, period: Period) -> LoadPage:
        fleet = await self._store.fleets.get(fleet_id)
        span = period.span(fleet)
        (entries,) = await self._store.history.load(fleet_id, [drone], span)
        if not entries and not any(await self._store.history.load(fleet_id, [drone], Span(limit=1))):
            raise NotFoundError("no such drone has reported to this fleet within its retention")
        page, cursor = _cut(entries, [entry.slot for entry in entries], span)
        samples = [LoadSample(time=fleet.clock.start_of(entry.slot), **entry._asdict()) for entry in page]
        return LoadPage(samples=samples, next_before_slot=cursor)

    async def vehicles(self, fleet_id: str, site: str, period: Period) -> VehiclePage:
        fleet = await self._store.fleets.get(fleet_id)
        if site not in (known.id for known in fleet.spec.sites):
            raise NotFoundError("no such site in this fleet")
        span = period.span(fleet)
        (entries,) = await self._store.history.vehicles(fleet_id, [site], span)
        page, cursor = _cut(entries, [slot for slot, _ in entries], span)
        return VehiclePage(counts=[_count(fleet, *entry) for entry in page], next_before_slot=cursor)

    async def sites(self, fleet_id: str) -> list[SiteStatus]:
        fleet = await self._store.fleets.get(fleet_id)
        ids = [site.id for site in fleet.spec.sites]
        latest = await self._store.history.vehicles(fleet_id, ids, Span(limit=1))
        return [
            SiteStatus(id=name, last_count=_count(fleet, *entries[0]) if entries else None)
            for name, entries in zip(ids, latest, strict=True)
        ]

    async def drones(self, fleet_id: str) -> list[DroneStatus]:
        fleet, drones, memory = await self._store.fleets.get_whole(fleet_id)
        latest = await self._store.history.load(fleet_id, [drone.id for drone in drones], Span(limit=1))
        recent = np.array([memory.drones.get(drone.id, DroneMemory()).recent for drone in drones]).reshape(
            -1, 2
        )
        return [
            DroneStatus(
                id=drone.id,
                silent=fleet.clock.slot - drone.report_slot > fleet.spec.limits.silent_after_slots,
                report_slot=drone.report_slot,
                report=drone.report,
                commanded=entries[0].commanded if entries else 0,
                delivery=delivery,
            )
            for drone, entries, delivery in zip(drones, latest, Links(recent, recent).delivery, strict=True)
        ]


def _cut(entries: list[Entry], slots: list[int], span: Span) -> tuple[list[Entry], int | None]:
    return (entries[:-1], slots[-2]) if len(entries) == span.limit else (entries, None)


def _count(fleet: Fleet, slot: int, vehicles: int) -> VehicleCount:
    return VehicleCount(slot=slot, time=fleet.clock.start_of(slot), vehicles=vehicles)
