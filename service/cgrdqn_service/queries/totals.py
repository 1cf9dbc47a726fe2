"""Totals over a period, from hourly summaries and, for a part of an hour, from single slots."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from cgrdqn.protocol.answers import PeriodTotals, Totals
from cgrdqn_service.archive.database import ArchiveError
from cgrdqn_service.archive.reader import Archive
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.queries.periods import Interval
from cgrdqn_service.store import Store
from cgrdqn_service.tally import Tally, added

_NO_SITES: dict[str, dict[str, float]] = {"planned_unmet_s": {}, "achieved_unmet_s": {}}
_NOTHING = Tally.model_validate(dict.fromkeys(Tally.model_fields, 0) | _NO_SITES)


async def totals_over(
    store: Store, archive: Archive, queue: JobQueue, fleet_id: str, interval: Interval
) -> Totals:
    fleet = await store.fleets.get(fleet_id)
    summarised, summaries, erased = await _summaries(store, archive, fleet, interval)
    clock, slots = fleet.clock, _covered(fleet, summarised, interval)
    slots_by_hour = {
        hour: _overlap(clock.slots_of_hour(hour), slots)
        for hour in (range(clock.hour_of(slots[0]), clock.hour_of(slots[-1]) + 1) if slots else ())
        if not any(hour in period for period in erased)
    }
    if not slots_by_hour:
        return Totals(total=None, hours=[], unmet_s={}, planned_unmet_s={})
    partial_hours = {
        hour: await store.history.tallies(fleet_id, slots_by_hour[hour][0], slots_by_hour[hour][-1])
        for hour in {min(slots_by_hour), max(slots_by_hour)}
        if _needs_detail(fleet, slots_by_hour[hour], hour)
    }
    return await queue.run(lambda: _added_up(clock, slots_by_hour, summaries, partial_hours))


class _Summaries(NamedTuple):
    summarised: range
    """The slots that all the fleet's summaries span."""
    found: Iterable[Tally]
    """At least the interval's. One may come twice, and the later is then the newer."""
    erased: list[range]
    """The hours that were deleted, which count as neither scheduled nor missed."""


async def _summaries(store: Store, archive: Archive, fleet: Fleet, interval: Interval) -> _Summaries:
    """Read the summaries in Redis, and the archive's if the interval begins before those."""
    clock, (first, last) = fleet.clock, interval.slots(fleet.clock)
    hours = range(clock.hour_of(max(first, 0)), clock.hour_of(int(min(max(last, 0), clock.slot))) + 1)
    recent = await store.history.summaries(fleet.id, hours.start, hours.stop - 1)
    summarised, gone = await store.history.summarised_slots(fleet.id), await store.handover.gone(fleet.id)
    older = []
    if summarised and hours and first < summarised.start:
        try:
            older = await archive.hours(fleet.id, clock, hours)
        except ArchiveError as error:
            if gone.has_left:
                since = clock.start_of(summarised.start).isoformat()
                raise ArchiveError(f"only totals since {since} can be given, because {error}") from None
        summarised = range(min([summarised.start, *(each.first_slot for each in older)]), summarised.stop)
    return _Summaries(summarised, chain(older, recent), gone.erased)


def _covered(fleet: Fleet, summarised: range, interval: Interval) -> range:
    """Return the requested slots that have totals, widened to whole hours where only summaries remain."""
    if not summarised:
        return summarised
    clock, (first, last) = fleet.clock, interval.slots(fleet.clock)
    # If no replica is deciding the fleet, the slots since its last summary count as missed.
    end = summarised.stop if fleet.committed_slot >= clock.slot else clock.slot
    first, last = max(first, summarised.start), int(min(last, end - 1))
    if first > last:
        return range(0)
    if first < fleet.oldest_schedule_slot:
        first = clock.slots_of_hour(clock.hour_of(first)).start
    last_hour = clock.slots_of_hour(clock.hour_of(last))
    if max(first, last_hour.start) < fleet.oldest_schedule_slot:
        last = last_hour[-1]
    return _overlap(range(first, last + 1), range(summarised.start, end))


def _needs_detail(fleet: Fleet, part: range, hour: int) -> bool:
    return part != fleet.clock.slots_of_hour(hour) and part.start >= fleet.oldest_schedule_slot


def _overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def _added_up(
    clock: SlotClock,
    slots_by_hour: dict[int, range],
    summaries: Iterable[Tally],
    partial_hours: dict[int, Iterable[Tally]],
) -> Totals:
    # An hour has two summaries if its fleet was made anew after Redis was lost.
    parts = defaultdict[int, dict[int, Tally]](dict)
    for summary in summaries:
        parts[clock.hour_of(summary.first_slot)][summary.first_slot] = summary
    by_hour, unmet_s, planned_s = dict.fromkeys(slots_by_hour, _NOTHING), Counter[str](), Counter[str]()
    for hour in sorted(parts.keys() & by_hour.keys()):
        tally, slots = added(list(parts[hour].values())), slots_by_hour[hour]
        if hour in partial_hours and not (tally.first_slot in slots and tally.last_slot in slots):
            tally = added([_NOTHING, *partial_hours[hour]])
        unmet_s.update(tally.achieved_unmet_s)
        planned_s.update(tally.planned_unmet_s)
        by_hour[hour] = tally.model_copy(update=_NO_SITES)
    return Totals(
        total=_period_totals(clock, list(slots_by_hour.values()), added(list(by_hour.values()))),
        hours=[_period_totals(clock, [slots_by_hour[hour]], tally) for hour, tally in by_hour.items()],
        unmet_s={site: round(seconds, 3) for site, seconds in unmet_s.most_common()},
        planned_unmet_s={site: round(seconds, 3) for site, seconds in planned_s.most_common()},
    )


def _period_totals(clock: SlotClock, spans: list[range], tally: Tally) -> PeriodTotals:
    slots = sum(map(len, spans))
    counted = slots - tally.slots + tally.achieved_slots
    is_known = tally.achieved_slots or not tally.slots
    return PeriodTotals(
        since=clock.start_of(spans[0].start),
        until=clock.start_of(spans[-1].stop),
        slots=tally.slots,
        missed_slots=slots - tally.slots,
        fallback_slots=tally.fallbacks,
        met_share=tally.achieved_met_share / counted if is_known else None,
        mean_accuracy=tally.achieved_accuracy / counted if is_known else None,
        achieved_slots=tally.achieved_slots,
        planned_met_share=tally.planned_met_share / slots,
        planned_mean_accuracy=tally.planned_accuracy / slots,
        **tally.model_dump(include={"commanded_wh", "sensing_wh", "always_on_wh", "flight_wh"}),
    )
