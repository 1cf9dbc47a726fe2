"""Queries on a fleet's schedules, drones and sites."""

from collections.abc import Iterable, Iterator

import numpy as np

from cgrdqn.errors import NotFoundError
from cgrdqn.model.settings import Name
from cgrdqn.protocol import answers
from cgrdqn.protocol.reports import DroneId
from cgrdqn.protocol.tables import RowKind
from cgrdqn.scheduling.estimation import delivery_of
from cgrdqn_service.faults import described, faults_of
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.queries.periods import Period, paged
from cgrdqn_service.store import Store
from cgrdqn_service.store.history import Span
from cgrdqn_service.store.records import DroneMemory
from cgrdqn_service.tally import Achievement

_MAX_PAGE_ROWS = 50_000
"""The most commands and site results on one page of schedules."""


class ScheduleFilter(Period):
    drone: DroneId | None = None
    """Keep only this drone's commands."""
    site: Name | None = None
    """Keep only this site's results."""
    rows: RowKind = "commands"
    """What a row of CSV stands for."""

    def narrowed(self, schedule: answers.SlotSchedule) -> answers.SlotSchedule:
        schedule.commands = [command for command in schedule.commands if self.drone in (None, command.drone)]
        schedule.sites = [site for site in schedule.sites if self.site in (None, site.id)]
        if achieved := schedule.achieved:
            achieved.sites = [site for site in achieved.sites if self.site in (None, site.id)]
        return schedule


def with_achieved(
    schedules: Iterable[answers.SlotSchedule], achievements: Iterable[Achievement]
) -> Iterator[answers.SlotSchedule]:
    """Yield the schedules, each with what its slot achieved if that is known."""
    by_slot = {achievement.slot: achievement for achievement in achievements}
    for schedule in schedules:
        achieved = by_slot.get(schedule.slot)
        if achieved and (sites := achieved.by_site([site.id for site in schedule.sites])):
            schedule.achieved = answers.Achieved(accuracy=achieved.accuracy, sites=sites)
        yield schedule


class HistoryQueries:
    def __init__(self, store: Store) -> None:
        self._store, self.queue = store, JobQueue("queries")

    async def schedules(self, fleet_id: str, query: ScheduleFilter) -> answers.SchedulePage:
        fleet, fleets = await self._store.fleets.get(fleet_id), self._store.fleets
        rows = await fleets.drone_count(fleet_id) + len(fleet.spec.sites)
        span = query.span(fleet, most=_MAX_PAGE_ROWS // rows)
        found = await self._store.history.schedules(fleet_id, span)
        achieved = await self._store.history.achievements(fleet_id, span)
        schedules = await self.queue.run(lambda: list(map(query.narrowed, with_achieved(found, achieved))))
        page, cursor = paged(schedules, [schedule.slot for schedule in schedules], span)
        # A drone that has been removed still has its history.
        if query.drone and not (
            await fleets.has_drone(fleet_id, query.drone)
            or any(await self._store.history.load(fleet_id, [query.drone], Span(limit=1)))
        ):
            raise NotFoundError("no such drone has reported to this fleet within its retention")
        sites = {site.id for site in fleet.spec.sites} | {site.id for s in page for site in s.sites}
        if query.site and query.site not in sites and query.before_slot is None:
            raise NotFoundError("no such site in this fleet, or on this page of its history")
        return answers.SchedulePage(schedules=page, next_before_slot=cursor)

    async def load(self, fleet_id: str, drone: str, period: Period) -> answers.LoadPage:
        fleet = await self._store.fleets.get(fleet_id)
        span = period.span(fleet)
        (entries,) = await self._store.history.load(fleet_id, [drone], span)
        if not entries and not any(await self._store.history.load(fleet_id, [drone], Span(limit=1))):
            raise NotFoundError("no such drone has reported to this fleet within its retention")
        page, cursor = paged(entries, [entry.slot for entry in entries], span)
        samples = [
            answers.LoadSample(time=fleet.clock.start_of(entry.slot), **entry._asdict()) for entry in page
        ]
        return answers.LoadPage(samples=samples, next_before_slot=cursor)

    async def vehicles(self, fleet_id: str, site: str, period: Period) -> answers.VehiclePage:
        fleet = await self._store.fleets.get(fleet_id)
        if site not in (known.id for known in fleet.spec.sites):
            raise NotFoundError("no such site in this fleet")
        span = period.span(fleet)
        (entries,) = await self._store.history.vehicles(fleet_id, [site], span)
        page, cursor = paged(entries, [slot for slot, _ in entries], span)
        return answers.VehiclePage(counts=[_count(fleet, *entry) for entry in page], next_before_slot=cursor)

    async def sites(self, fleet_id: str) -> list[answers.SiteStatus]:
        fleet = await self._store.fleets.get(fleet_id)
        ids = [site.id for site in fleet.spec.sites]
        latest = await self._store.history.vehicles(fleet_id, ids, Span(1, fleet.oldest_kept_slot))
        return [
            answers.SiteStatus(
                id=site.id,
                last_count=_count(fleet, *entries[0]) if entries else None,
                name=site.name,
                legs=site.legs,
                legs_are="given" if given.legs else "proposed" if site.legs else "unknown",
            )
            for given, site, entries in zip(fleet.spec.sites, fleet.counted_sites, latest, strict=True)
        ]

    async def drones(self, fleet_id: str) -> answers.DroneList:
        fleet, drones, memory, flags = await self._store.fleets.get_whole(fleet_id)
        ids = [drone.id for drone in drones]
        latest = await self._store.history.load(fleet_id, ids, Span(limit=1))
        faults = faults_of(ids, memory.track_record(ids), flags)
        recent = np.array([memory.drones.get(drone.id, DroneMemory()).recent for drone in drones])
        recent = recent.reshape(-1, 2)
        statuses = [
            answers.DroneStatus(
                id=drone.id,
                silent=fleet.is_silent(drone),
                report_slot=drone.report_slot,
                report=drone.report,
                commanded=entries[0].commanded if entries else 0,
                delivery=delivery,
                faults=described(faults, drone.id),
            )
            for drone, entries, delivery in zip(drones, latest, delivery_of(recent), strict=True)
        ]
        others = [
            answers.FlaggedId(id=name, faults=described(faults, name)) for name in sorted(flags.keys() - ids)
        ]
        return answers.DroneList(drones=statuses, unreported=others)


def _count(fleet: Fleet, slot: int, vehicles: int) -> answers.VehicleCount:
    return answers.VehicleCount(slot=slot, time=fleet.clock.start_of(slot), vehicles=vehicles)
