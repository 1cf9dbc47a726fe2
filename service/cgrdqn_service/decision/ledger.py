"""The accounting done with each decision: a fleet's totals and its health."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.energy import drawn_resource, energy_aloft
from cgrdqn.model.state import OUTLYING_POWER, FleetState, median_power_w
from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn_service.decision.off_station import in_phases
from cgrdqn_service.faults import FaultsByDrone
from cgrdqn_service.fleet import Fleet, Health
from cgrdqn_service.store.fleets import WholeFleet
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


class Power(NamedTuple):
    """What each of N drones draws."""

    unit_w: Floats
    resource: Ints
    """(N, 4) each level's multiple of the unit power."""
    standing: Ints
    """The level that a bridged payload may be running while no report comes. MAVLink has no leases."""
    in_transit: Bools
    """It flies to or from a site, so it draws flight power though the scheduler is given no position."""

    @staticmethod
    def of(whole: WholeFleet, state: FleetState, unit_w: Floats, released: Collection[str]) -> "Power":
        sensing = whole.fleet.spec.sensing
        resource = np.tile(sensing.resource_by_level, (len(unit_w), 1))
        standing = np.zeros(len(unit_w), np.int64)
        for index, drone in enumerate(whole.drones):
            report = drone.report
            if report.power_levels:
                resource[index] = drawn_resource(sensing, report.power_levels)
            if report.switched is not None:
                is_held = report.switched and drone.id not in released
                standing[index] = report.level * (is_held or not state.drones.silent[index])
        return Power(unit_w, resource, standing, in_phases(whole.drones, "outbound", "returning"))


def tally_of(fleet: Fleet, state: FleetState, power: Power, schedule: SlotSchedule) -> Tally:
    """Return one slot's planned totals. `ended_tallies` adds what it achieved."""
    spec, drones = fleet.spec, state.drones
    is_away = drones.silent | (np.isnan(drones.position[:, 0]) & ~power.in_transit)
    # A payload that may be on would be so in an always-on fleet too, wherever its aircraft is.
    aloft_s = np.where(is_away & (power.standing == 0), 0.0, spec.slot_s)
    levels = np.array([command.level for command in schedule.commands], np.int64)
    resource, top = power.resource[np.arange(len(levels)), levels], power.resource[:, -1]
    energy = energy_aloft(aloft_s, resource, power.unit_w, spec.sensing, spec.hover_power_w, top)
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
        flight_wh=energy.flight_wh[~is_away].sum(),
        planned_unmet_s={site.id: spec.slot_s for site in schedule.sites if not site.met},
    )


def _extra_wh(whole: WholeFleet, power: Power, closing: Closing, ended: list[int]) -> dict[int, float]:
    """Return, by slot, the energy that was drawn beyond what was commanded."""
    spec, extra_wh = whole.fleet.spec, defaultdict[int, float](float)

    def add(index: int, slot: int, level: int, commanded: int) -> None:
        extra = int(power.resource[index, level] - power.resource[index, commanded])
        unit_w = float(power.unit_w[index])
        extra_wh[slot] += energy_aloft(spec.slot_s, extra, unit_w, spec.sensing, 0).sensing_wh

    for index, entries in enumerate(closing.histories):
        for entry in (entry for entry in entries if entry.level != entry.commanded):
            add(index, entry.slot, entry.level, entry.commanded)
    for index in np.flatnonzero(power.standing).tolist():
        drone, heard = whole.drones[index], {entry.slot for entry in closing.histories[index]}
        for slot in ended:
            if slot not in heard and slot > min(heard, default=drone.report_slot):
                commanded = int(whole.memory.commanded([drone.id], slot)[0])
                add(index, slot, max(commanded, power.standing[index]), commanded)
    return extra_wh


def ended_tallies(whole: WholeFleet, power: Power, closing: Closing, slot: int) -> Postings:
    """Return the tallies of the slots that have ended, with the energy used and the accuracy achieved."""
    fleet, memory, spec = whole.fleet, whole.memory, whole.fleet.spec
    slots = [tally.first_slot for tally in memory.unended if has_ended(tally, slot)]
    extra_wh = _extra_wh(whole, power, closing, slots)
    postings = Postings({}, {}, {ended: achieved for ended, (_, achieved) in closing.achieved.items()})
    latest = {fleet.clock.hour_of(memory.hour.first_slot): memory.hour} if memory.hour else {}
    for tally in memory.unended:
        if has_ended(tally, slot):
            ended = tally.first_slot
            sensing_wh = max(0.0, tally.commanded_wh + extra_wh[ended])
            # A drone that joined or took off after the slot was decided is in what ran, but not in the plan.
            energy = {"sensing_wh": sensing_wh, "always_on_wh": max(tally.always_on_wh, sensing_wh)}
            update = energy | _achieved_fields(closing, ended, spec.slot_s)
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
