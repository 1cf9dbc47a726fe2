"""The accounting done with each decision: a fleet's totals and its health."""

from collections import defaultdict

import numpy as np

from cgrdqn.model.energy import energy_aloft
from cgrdqn.model.state import FleetState
from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn_service.fleet import Fleet, Health
from cgrdqn_service.store.records import HistoryEntry, Memory
from cgrdqn_service.tally import Postings, Tally, added


def tally_of(fleet: Fleet, state: FleetState, schedule: SlotSchedule) -> Tally:
    """Return one slot's totals, assuming that every drone runs as commanded."""
    spec, drones = fleet.spec, state.drones
    aloft_s = np.where(drones.silent | np.isnan(drones.position[:, 0]), 0.0, spec.slot_s)
    resource = state.resource[[command.level for command in schedule.commands]]
    energy = energy_aloft(aloft_s, resource, drones.unit_power_w, spec.sensing, spec.hover_power_w)
    return Tally(
        first_slot=schedule.slot,
        last_slot=schedule.slot,
        fallbacks=int(schedule.fallback is not None),
        met_share=sum(site.met for site in schedule.sites) / len(schedule.sites),
        accuracy=schedule.accuracy,
        commanded_wh=energy.sensing_wh.sum(),
        sensing_wh=energy.sensing_wh.sum(),
        always_on_wh=energy.always_on_wh.sum(),
        flight_wh=energy.flight_wh.sum(),
        unmet_s={site.id: spec.slot_s for site in schedule.sites if not site.met},
    )


def ended_tallies(
    fleet: Fleet, state: FleetState, histories: list[list[HistoryEntry]], memory: Memory, slot: int
) -> Postings:
    """Return the tallies of slots before the running one, `slot - 1`, corrected by the levels reported."""
    spec, extra_wh = fleet.spec, defaultdict[int, float](float)
    for unit_power_w, entries in zip(state.drones.unit_power_w.tolist(), histories, strict=True):
        for entry in (entry for entry in entries if entry.level != entry.commanded):
            extra = state.resource[entry.level] - state.resource[entry.commanded]
            extra_wh[entry.slot] += energy_aloft(spec.slot_s, extra, unit_power_w, spec.sensing, 0).sensing_wh

    postings = Postings({}, {})
    latest = {fleet.clock.hour_of(memory.hour.first_slot): memory.hour} if memory.hour else {}
    for tally in memory.unended:
        if (ended := tally.first_slot) < slot - 1:
            sensing_wh = max(0.0, tally.commanded_wh + extra_wh[ended])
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
