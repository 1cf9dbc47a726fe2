"""A range of slots, put together for the console's timeline and charts."""

from collections import defaultdict
from statistics import fmean

from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn.protocol.views import Column, Timeline
from cgrdqn_service.queries.history import HistoryQueries, ScheduleFilter
from cgrdqn_service.store import Store
from cgrdqn_service.store.history import Span
from cgrdqn_service.store.records import HistoryEntry


async def timeline(
    store: Store, queries: HistoryQueries, fleet_id: str, before_slot: int | None, slots: int
) -> Timeline:
    if before_slot is None:
        before_slot = (await store.fleets.get(fleet_id)).clock.slot + 1
    page = await queries.schedules(fleet_id, ScheduleFilter(before_slot=before_slot, limit=slots))
    first = before_slot - slots
    schedules = [schedule for schedule in page.schedules if schedule.slot >= first]
    if not schedules:
        return Timeline(drones=[], columns=[], next_before_slot=None)
    cursor = page.next_before_slot if (page.next_before_slot or 0) > max(first, 0) else None
    drones = sorted({command.drone for schedule in schedules for command in schedule.commands})
    span = Span(slots, schedules[-1].slot, schedules[0].slot)
    histories = await store.history.load(fleet_id, drones, span)
    sites = {site.id for schedule in schedules for site in schedule.sites}
    counts = await store.history.fused_counts(fleet_id, sites, span)

    def columns() -> list[Column]:
        reports: defaultdict[int, dict[str, HistoryEntry]] = defaultdict(dict)
        seen: defaultdict[int, list[float]] = defaultdict(list)
        for drone, entries in zip(drones, histories, strict=True):
            for entry in entries:
                reports[entry.slot][drone] = entry
        for slot, vehicles in counts:
            seen[slot].append(vehicles)
        return [_column(s, drones, reports[s.slot], seen[s.slot]) for s in schedules]

    return Timeline(drones=drones, columns=await queries.queue.run(columns), next_before_slot=cursor)


def _reported(entry: HistoryEntry) -> str:
    return "a" if entry.is_excused and entry.level < entry.commanded else str(entry.level)


def _column(
    schedule: SlotSchedule, drones: list[str], reports: dict[str, HistoryEntry], seen: list[float]
) -> Column:
    commanded = {c.drone: "s" if c.reason == "silent" else str(c.level) for c in schedule.commands}
    loads = [entry.load for entry in reports.values() if entry.load is not None]
    achieved = schedule.achieved
    return Column(
        slot=schedule.slot,
        commanded="".join(commanded.get(drone, "-") for drone in drones),
        reported="".join(_reported(reports[drone]) if drone in reports else "-" for drone in drones),
        accuracy=schedule.accuracy,
        min_site_accuracy=min(site.accuracy for site in schedule.sites),
        achieved_accuracy=achieved.accuracy if achieved else None,
        achieved_min_site_accuracy=min(site.accuracy for site in achieved.sites) if achieved else None,
        power_w=schedule.power_w,
        max_power_w=schedule.max_power_w,
        vehicles=fmean(seen) if seen else None,
        mean_load=fmean(loads) if loads else None,
        max_load=max(loads, default=None),
    )
