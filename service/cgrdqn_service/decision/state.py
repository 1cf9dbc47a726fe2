"""From the store's records to the state that a scheduler sees, and from its schedule to what is stored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.model.record import TrackRecord
from cgrdqn.model.settings import Rules
from cgrdqn.model.state import FleetState, Sites, sensor_table, site_weights
from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn.protocol.faults import FAULT_WORDS
from cgrdqn.protocol.fleets import FleetSpec
from cgrdqn.protocol.overrides import Steering
from cgrdqn.protocol.schedule import Order
from cgrdqn.scheduling.delivery import NO_REPORT, Deliveries
from cgrdqn.scheduling.estimation import Links, Reports, Situation, estimate, held_levels, overclaiming
from cgrdqn.scheduling.search.problem import URGENCY_S
from cgrdqn_service.decision.absent import name_absent_drones
from cgrdqn_service.decision.ledger import (
    Closing,
    Power,
    believed_power_w,
    ended_tallies,
    health_after,
    tally_of,
)
from cgrdqn_service.decision.off_station import fresh_if_docked, hand_over, set_aside
from cgrdqn_service.decision.trouble import trouble_after
from cgrdqn_service.faults import FaultsByDrone, faults_of
from cgrdqn_service.fleet import MAX_BACKLOG, Drone
from cgrdqn_service.store.decisions import Commit
from cgrdqn_service.store.fleets import WholeFleet
from cgrdqn_service.store.inputs import Inputs
from cgrdqn_service.store.records import DroneMemory, HistoryEntry, Memory

_HOLDS = Order(0, "silent", "it is lost and may be sensing, so it holds a place until heard or released")


@dataclass(frozen=True)
class Observation:
    """The state and orders for one decision, with the records that they were built from."""

    whole: WholeFleet
    histories: list[list[HistoryEntry]]
    state: FleetState
    links: Links
    orders: dict[str, Order]
    overrides: list[str]
    most_granted_w: Floats
    overclaiming: list[str]
    """The drones whose power is not believed."""

    @cached_property
    def faults(self) -> FaultsByDrone:
        return faults_of(self.state.drones.ids, self.links.record, self.whole.flags)

    def commit(self, schedule: SlotSchedule, closing: Closing) -> Commit:
        fleet, before, state = self.whole.fleet, self.whole.memory, self.state
        name_absent_drones(schedule, state, self.orders, fleet.spec)
        levels_before = state.drones.level.tolist()
        granted_w = state.drones.unit_power_w * state.resource[[c.level for c in schedule.commands]]
        most_granted_w = np.maximum(self.most_granted_w, granted_w)
        unit_power_w = believed_power_w(fleet, state, most_granted_w)
        power = Power.of(self.whole, state, unit_power_w, fleet.steering_in(schedule.slot).released)
        postings = ended_tallies(self.whole, power, closing, schedule.slot)
        links = zip(
            schedule.commands,
            self.links.totals.tolist(),
            self.links.recent.tolist(),
            levels_before,
            most_granted_w.tolist(),
            strict=True,
        )
        waits = zip(schedule.sites, state.sites.unmet_s.tolist(), strict=True)
        unended = [tally for tally in before.unended if tally.first_slot not in postings.slots]
        trouble, closed = trouble_after(self.whole, state.drones.silent, self.faults, schedule, closing)
        memory = Memory(
            slot=schedule.slot,
            drones={command.drone: DroneMemory(command.level, *rest) for command, *rest in links},
            records=self.links.record.pack(),
            unmet_s={site.id: waited_s + fleet.spec.slot_s for site, waited_s in waits if not site.met},
            unended=[*unended, tally_of(fleet, state, power, schedule)],
            hour=postings.hours[max(postings.hours)] if postings.hours else before.hour,
            ran_slot=closing.ran_slot,
            ran=closing.ran,
            faults={drone: list(kinds) for drone, kinds in self.faults.items()},
            trouble=trouble,
        )
        health = health_after(fleet, state, schedule, postings, memory, self.faults)
        return Commit.of(fleet, schedule, Inputs(state, self.orders), memory, health, postings, closed)


def observe(
    whole: WholeFleet, histories: list[list[HistoryEntry]], slot: int, steering: Steering
) -> Observation:
    """Return what a scheduler sees for `slot`. `histories` has each drone's last two, newest first."""
    fleet, drones, memory, _ = whole
    remembered = [_remembered(memory, drone) for drone in drones]
    most_granted_w = np.array([drone.most_granted_w for drone in remembered], float)
    spec, reports = fleet.spec, _reports(drones, histories, steering, most_granted_w)
    links = Links(
        np.array([drone.totals for drone in remembered], float).reshape(-1, 2),
        np.array([drone.recent for drone in remembered], float).reshape(-1, 2),
        _with_stations(memory.track_record(reports.ids), reports.ids, spec),
    ).updated(reports, deliveries_in(whole, histories, slot - 2), (slot - memory.slot) * spec.slot_s)
    links, commanded = fresh_if_docked(links, drones), memory.commanded(reports.ids, slot - 1)

    priority = np.array([steering.priority.get(site.id, site.priority) for site in spec.sites], float)
    waited_s = np.array([memory.unmet_s.get(site.id, 0) for site in spec.sites], float)
    # A site whose priority was raised is urgent at once, as if it had already waited.
    raised = priority > np.array([site.priority for site in spec.sites])
    sites = Sites(
        ids=tuple(site.id for site in spec.sites),
        position=fleet.definition.site_position,
        weight=site_weights(priority, fleet.flows_in(slot)),
        unmet_s=np.maximum(waited_s, raised * URGENCY_S),
    )
    rules = Rules(limits=steering.limits(spec.limits, len(drones)), sensing=spec.sensing, reward=spec.reward)
    situation = Situation(slot, spec.slot_s, sites, fleet.confidence_in(slot), rules)
    state, off_station = set_aside(estimate(reports, links, commanded, situation), drones)
    held = held_levels(reports, state.drones)
    holding, doubted = np.flatnonzero(held), np.flatnonzero(overclaiming(reports, held, rules))
    steered = steering.orders_for(reports.ids)
    state, handovers = hand_over(state, drones, steered)
    orders = steered | off_station | handovers | {reports.ids[drone]: _HOLDS for drone in holding}
    orders |= {name: order for name, order in _flagged(state, whole.flags).items() if name not in orders}
    return Observation(
        whole,
        histories,
        state,
        links,
        orders,
        steering.ids,
        most_granted_w,
        [reports.ids[n] for n in doubted],
    )


def _flagged(state: FleetState, flags: FaultsByDrone) -> dict[str, Order]:
    """Return an order for each silent drone that is flagged, so that its command gives the flag as why."""
    silent = (state.drones.ids[drone] for drone in np.flatnonzero(state.drones.silent)) if flags else ()
    words = {name: "; ".join(FAULT_WORDS[kind] for kind in flags[name]) for name in silent if name in flags}
    return {name: Order(0, "faulty", f"{why}. It has no recent report") for name, why in words.items()}


def deliveries_in(whole: WholeFleet, histories: list[list[HistoryEntry]], slot: int) -> Deliveries:
    """Return what is known of one of the last two slots scheduled, once it has ended."""
    drones, fusion = whole.drones, whole.fleet.fusion
    # Fusion runs a slot behind the books, so its verdict on a drone's last scans stands for the next.
    rejected = set(fusion.rejected) if fusion.last_slot >= slot - 1 else set()
    reported = [next((e.sensing_level for e in each if e.slot == slot), NO_REPORT) for each in histories]
    return Deliveries(
        commanded=whole.memory.commanded([drone.id for drone in drones], slot),
        reported=np.array(reported, np.int64),
        uploaded=np.array(
            [drone.uploaded_in(slot) and drone.id not in rejected for drone in drones], np.bool_
        ),
        records_on_board=np.array([drone.records_on_board for drone in drones], np.bool_),
        shadowed=np.array([not drone.is_expected_to_sense for drone in drones], np.bool_),
    )


def _with_stations(record: TrackRecord, drones: tuple[str, ...], spec: FleetSpec) -> TrackRecord:
    """Return the records with each unknown post taken from the drone's station, if the spec lists one."""
    if len(unknown := np.flatnonzero(np.isnan(record.post_lat))):
        stations = {drone.id: (drone.lat, drone.lon) for drone in spec.drones}
        for index in unknown:
            record.post_lat[index], record.post_lon[index] = stations.get(drones[index], (np.nan, np.nan))
    return record


def _remembered(memory: Memory, drone: Drone) -> DroneMemory:
    """Return the drone's memory, without its upload counts if it has rejoined and they restarted."""
    known = memory.drones.get(drone.id, DroneMemory())
    return known if known.totals[0] <= drone.uploads_sent else DroneMemory(known.level)


def _reports(
    drones: list[Drone], histories: list[list[HistoryEntry]], steering: Steering, most_granted_w: Floats
) -> Reports:
    reports, released = [drone.report for drone in drones], steering.released
    history = np.full((len(drones), 2, 4), np.nan)
    for row, entries in zip(history, histories, strict=True):
        for place, entry in zip((1, 0), entries, strict=False):
            row[place] = entry.slot, entry.load, entry.north_m_s, entry.east_m_s
    uploads = [(drone.uploads_sent, drone.uploads_sent - drone.uploads_arrived) for drone in drones]
    return Reports(
        ids=tuple(drone.id for drone in drones),
        position=np.array([(report.lat, report.lon) for report in reports], float).reshape(-1, 2),
        sensors=sensor_table(report.sensors for report in reports),
        unit_power_w=np.array([report.unit_power_w for report in reports], float),
        battery_pct=np.array([report.battery_pct for report in reports], float),
        history=history,
        uploads=np.array(uploads, float).reshape(-1, 2),
        backlog=np.array([drone.backlog for drone in drones]) / MAX_BACKLOG,
        lost=np.array([bool(report.lost) for report in reports], np.bool_),
        most_granted_w=most_granted_w,
        latched_level=np.array(
            [d.report.level if d.report.switched and d.id not in released else 0 for d in drones], np.int64
        ),
    )
