"""The accounting done with each decision: a fleet's totals and its health."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.model.energy import energy_aloft
from cgrdqn.model.state import OUTLYING_POWER, FleetState, median_power_w
from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn_service.faults import FaultsByDrone
from cgrdqn_service.fleet import Fleet, Health
from cgrdqn_service.store.records import HistoryEntry, Memory
from cgrdqn_service.tally import Achievement, Postings, Tally, added


class Closing(NamedTuple):
    """What happened in the slots whose books a decision closes."""

    histories: list[list[HistoryEntry]]
    achieved: dict[int, tuple[tuple[str, ...], Achievement]]
    """By slot, its sites' ids and what they achieved."""
    ran_slot: int
    ran: list[str]
    """These two are as in `Memory`."""


def has_ended(tally: Tally, deciding: int) -> bool:
    """Return whether a slot's tally is from before the running slot, `deciding - 1`."""
    return tally.first_slot < deciding - 1


def believed_power_w(fleet: Fleet, state: FleetState, most_granted_w: Floats) -> Floats:
    """Return (N,) the unit powers that totals use: each drone's claim, or for an outlier the fleet's median.

    A claim is also believed if it is within an equal share of the cap, or what the drone has been leased.
    """
    unit_w = state.drones.unit_power_w
    if not len(unit_w):
        return unit_w
    max_active, max_power_w = fleet.spec.limits.for_fleet_of(len(unit_w))
    usual_w = median_power_w(unit_w)
    plausible_w = max(OUTLYING_POWER * usual_w, max_power_w / max(1, max_active))
    return np.where(unit_w > np.maximum(plausible_w, most_granted_w), usual_w, unit_w)


def tally_of(fleet: Fleet, state: FleetState, unit_power_w: Floats, schedule: SlotSchedule) -> Tally:
    """Return one slot's planned totals. `ended_tallies` adds what it achieved."""
    spec, drones = fleet.spec, state.drones
    aloft_s = np.where(drones.silent | np.isnan(drones.position[:, 0]), 0.0, spec.slot_s)
    resource = state.resource[[command.level for command in schedule.commands]]
    energy = energy_aloft(aloft_s, resource, unit_power_w, spec.sensing, spec.hover_power_w)
    return Tally(
        first_slot=schedule.slot,
        last_slot=schedule.slot,
        fallbacks=int(schedule.fallback is not None),
        planned_met_share=sum(site.met for site in schedule.sites) / len(schedule.sites),
        planned_accuracy=schedule.accuracy,
        achieved_slots=1,
        commanded_wh=energy.sensing_wh.sum(),
        sensing_wh=energy.sensing_wh.sum(),
        always_on_wh=energy.always_on_wh.sum(),
        flight_wh=energy.flight_wh.sum(),
        planned_unmet_s={site.id: spec.slot_s for site in schedule.sites if not site.met},
    )


def ended_tallies(
    fleet: Fleet, unit_power_w: Floats, closing: Closing, memory: Memory, slot: int
) -> Postings:
    """Return the tallies of the slots that have ended, with the energy used and the accuracy achieved."""
    spec, extra_wh = fleet.spec, defaultdict[int, float](float)
    resource = spec.sensing.resource_by_level
    for unit_w, entries in zip(unit_power_w.tolist(), closing.histories, strict=True):
        for entry in (entry for entry in entries if entry.level != entry.commanded):
            extra = resource[entry.level] - resource[entry.commanded]
            extra_wh[entry.slot] += energy_aloft(spec.slot_s, extra, unit_w, spec.sensing, 0).sensing_wh

    postings = Postings({}, {}, {ended: achieved for ended, (_, achieved) in closing.achieved.items()})
    latest = {fleet.clock.hour_of(memory.hour.first_slot): memory.hour} if memory.hour else {}
    for tally in memory.unended:
        if has_ended(tally, slot):
            ended = tally.first_slot
            sensing_wh = max(0.0, tally.commanded_wh + extra_wh[ended])
            update = {"sensing_wh": sensing_wh} | _achieved_fields(closing, ended, spec.slot_s)
            postings.slots[ended] = tally = tally.model_copy(update=update)
            hour = fleet.clock.hour_of(ended)
            postings.hours[hour] = latest[hour] = added([latest[hour], tally]) if hour in latest else tally
    return postings


def _achieved_fields(closing: Closing, slot: int, slot_s: float) -> dict[str, object]:
    if slot not in closing.achieved:
        return {"achieved_slots": 0}
    sites, achieved = closing.achieved[slot]
    return {
        "achieved_met_share": (len(sites) - len(achieved.unmet)) / len(sites),
        "achieved_accuracy": achieved.accuracy,
        "achieved_unmet_s": {sites[index]: slot_s for index in achieved.unmet},
    }


def health_after(
    fleet: Fleet,
    state: FleetState,
    schedule: SlotSchedule,
    postings: Postings,
    memory: Memory,
    faults: FaultsByDrone,
) -> Health:
    before, ended, unmet, accuracy = fleet.health, schedule.slot - 2, None, None
    if achieved := postings.achievements.get(ended):
        unmet, accuracy = len(achieved.unmet), achieved.accuracy
    elif memory.hour and ended not in postings.slots:  # It had no schedule, so every drone was off.
        unmet, accuracy = len(schedule.sites), 0
    missed = schedule.slot - fleet.committed_slot - 1 if before.slots else 0
    return Health(
        drones=len(schedule.commands),
        silent_drones=int(state.drones.silent.sum()),
        active_drones=sum(command.active for command in schedule.commands),
        max_active=schedule.max_active,
        power_w=schedule.power_w,
        max_power_w=schedule.max_power_w,
        sites=len(schedule.sites),
        planned_unmet_sites=sum(not site.met for site in schedule.sites),
        planned_accuracy=schedule.accuracy,
        achieved_unmet_sites=unmet,
        achieved_accuracy=accuracy,
        faults=Counter(kind for kinds in faults.values() for kind in kinds),
        overrides=len(schedule.overrides),
        weather_stale=fleet.has_stale_weather,
        slots=before.slots + 1,
        missed_slots=before.missed_slots + missed,
        fallbacks=before.fallbacks + (schedule.fallback is not None),
    )
