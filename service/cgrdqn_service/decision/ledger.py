"""The books that each decision keeps: a fleet's totals, and its health."""

from collections import defaultdict

import numpy as np

from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.model.state import FleetState
from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn_service.store.records import Fleet, Health, HistoryEntry, Memory
from cgrdqn_service.store.tally import Postings, Tally, added


def tally_of(fleet: Fleet, state: FleetState, schedule: SlotSchedule) -> Tally:
    slot_s = fleet.spec.slot_s
    flying, hours = ~(state.drones.silent | np.isnan(state.drones.position[:, 0])), slot_s / 3600
    return Tally(
        first_slot=schedule.slot,
        last_slot=schedule.slot,
        fallbacks=int(schedule.fallback is not None),
        met_share=sum(site.met for site in schedule.sites) / len(schedule.sites),
        accuracy=schedule.accuracy,
        commanded_wh=schedule.power_w * hours,
        sensing_wh=schedule.power_w * hours,
        always_on_wh=state.power_w[flying, TOP_LEVEL].sum() * hours,
        flight_wh=flying.sum() * fleet.spec.hover_power_w * hours,
        unmet_s={site.id: slot_s for site in schedule.sites if not site.met},
    )


def post_ended(
    fleet: Fleet, state: FleetState, histories: list[list[HistoryEntry]], memory: Memory, slot: int
) -> Postings:
    """While `slot` is decided the one before it runs. Any earlier one has ended, and its reports are in."""
    unlike_command_w: defaultdict[int, float] = defaultdict(float)
    for drone, entries in enumerate(histories):
        for entry in entries:
            if entry.level != entry.commanded:
                power_w = state.power_w[drone]
                unlike_command_w[entry.slot] += float(power_w[entry.level] - power_w[entry.commanded])

    postings = Postings({}, {})
    latest = {fleet.clock.hour_of(memory.hour.first_slot): memory.hour} if memory.hour else {}
    for tally in memory.unended:
        if (ended := tally.first_slot) < slot - 1:
            sensing_wh = max(0.0, tally.commanded_wh + unlike_command_w[ended] * fleet.spec.slot_s / 3600)
            postings.slots[ended] = tally = tally.model_copy(update={"sensing_wh": sensing_wh})
            hour = fleet.clock.hour_of(ended)
            postings.hours[hour] = latest[hour] = added([latest[hour], tally]) if hour in latest else tally
    return postings


def health_after(fleet: Fleet, state: FleetState, schedule: SlotSchedule) -> Health:
    before = fleet.health
    missed = schedule.slot - fleet.committed_slot - 1 if before.slots else 0
    return Health(
        drones=len(schedule.commands),
        silent_drones=int(state.drones.silent.sum()),
        active_drones=sum(command.active for command in schedule.commands),
        max_active=schedule.max_active,
        power_w=schedule.power_w,
        max_power_w=schedule.max_power_w,
        sites=len(schedule.sites),
        unmet_sites=sum(not site.met for site in schedule.sites),
        accuracy=schedule.accuracy,
        overrides=len(schedule.overrides),
        weather_stale=fleet.has_stale_weather,
        slots=before.slots + 1,
        missed_slots=before.missed_slots + missed,
        fallbacks=before.fallbacks + (schedule.fallback is not None),
    )
