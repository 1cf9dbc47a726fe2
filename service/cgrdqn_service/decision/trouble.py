"""The trouble that a decision finds in a fleet's drones, sites and slots."""

from collections.abc import Iterator

import numpy as np

from cgrdqn.model.arrays import Bools
from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn_service.decision.ledger import Closing
from cgrdqn_service.faults import FaultsByDrone
from cgrdqn_service.store.fleets import WholeFleet
from cgrdqn_service.trouble import Spell, Trouble, followed


def trouble_after(
    whole: WholeFleet, silent: Bools, faults: FaultsByDrone, schedule: SlotSchedule, closing: Closing
) -> tuple[Trouble, list[Spell]]:
    """Return what the next decision must remember, and the spells that have closed."""
    fleet, before, slot = whole.fleet, whole.memory.trouble, schedule.slot
    found = [
        *_in_drones(whole, silent, faults, closing, max(0, slot - 2)),
        *_in_sites(before, closing),
        *_in_slots(whole, schedule),
    ]
    spells, closed = followed(before.spells, found, slot, fleet.spec.slot_ms)
    causes = {each: by_site for each, by_site in before.causes.items() if each >= slot - 1}
    causes[slot] = {site.id: site.cause for site in schedule.sites if site.cause}
    return Trouble(spells=spells, causes=causes, late_slots=fleet.late_slots), closed


def _in_drones(
    whole: WholeFleet, silent: Bools, faults: FaultsByDrone, closing: Closing, ended: int
) -> Iterator[Spell]:
    for drone in (whole.drones[index] for index in np.flatnonzero(silent)):
        first = min(drone.report_slot + 1, ended)
        yield Spell("drone_lost", drone.id, "", first, ended, ended - first + 1)
    for name, kinds in faults.items():
        yield from (Spell("drone_faulty", name, kind, ended, ended) for kind in kinds)
    for drone, entries in zip(whole.drones, closing.histories, strict=True):
        for entry in entries:  # Only in the slot that has just ended, whose last report is in.
            if entry.slot == ended and entry.is_astray:
                cause = (
                    f"it was told to be {_level(entry.commanded)}, and reported being {_level(entry.level)}"
                )
                yield Spell("drone_astray", drone.id, cause, entry.slot, entry.slot)


def _level(level: int) -> str:
    return f"at level {level}" if level else "off"


def _in_sites(before: Trouble, closing: Closing) -> Iterator[Spell]:
    for slot, (sites, achieved) in closing.achieved.items():
        causes = before.causes.get(slot)
        for site in (sites[index] for index in achieved.unmet):
            cause = "" if causes is None else causes.get(site, "short_of_plan")
            yield Spell("site_unmet", site, cause, slot, slot)


def _in_slots(whole: WholeFleet, schedule: SlotSchedule) -> Iterator[Spell]:
    fleet, slot, late_before = whole.fleet, schedule.slot, whole.memory.trouble.late_slots
    last = fleet.committed_slot
    if fleet.health.slots and (missed := slot - last - 1):
        yield Spell("slots_missed", "", "", last + 1, slot - 1, missed, is_ongoing=False)
    if late_before is not None and fleet.late_slots > late_before:
        yield Spell("slots_late", "", "", last, last)
    if schedule.fallback:
        yield Spell("slots_fallback", "", schedule.fallback, slot, slot)
