"""From the store's records to the state that a scheduler sees, and from its schedule to the next memory."""

from dataclasses import dataclass

import numpy as np

from cgrdqn.model.state import FleetState, Sites, sensor_table, site_weights
from cgrdqn.model.weather import confidence_in
from cgrdqn.scheduling.estimation import Links, Reports, estimate
from cgrdqn_service.store.records import Drone, DroneMemory, Fleet, HistoryEntry, Memory, SlotSchedule


@dataclass(frozen=True)
class Observation:
    state: FleetState
    links: Links

    def memory_after(self, schedule: SlotSchedule, slot_s: float) -> Memory:
        links = zip(schedule.commands, self.links.totals.tolist(), self.links.recent.tolist(), strict=True)
        waits = zip(schedule.sites, self.state.sites.unmet_s.tolist(), strict=True)
        return Memory(
            slot=schedule.slot,
            drones={
                command.drone: DroneMemory(command.level, totals, recent) for command, totals, recent in links
            },
            unmet_s={site.id: waited_s + slot_s for site, waited_s in waits if not site.met},
        )


def observe(
    fleet: Fleet, drones: list[Drone], histories: list[list[HistoryEntry]], memory: Memory, slot: int
) -> Observation:
    """`histories` holds each drone's last two entries, newest first."""
    spec, reports = fleet.spec, _reports(drones, histories)
    remembered = [_remembered(memory, drone) for drone in drones]
    links = Links(
        np.array([drone.totals for drone in remembered], float).reshape(-1, 2),
        np.array([drone.recent for drone in remembered], float).reshape(-1, 2),
    ).updated(reports.uploads, (slot - memory.slot) * spec.slot_s)
    # After a slot with no schedule, every drone is off.
    commanded = np.array([drone.level for drone in remembered], np.int64) * (memory.slot == slot - 1)

    priority = np.array([site.priority for site in spec.sites], float)
    flow_vph = np.array([fleet.flow_vph.get(site.id, site.traffic_vph) for site in spec.sites], float)
    sites = Sites(
        ids=tuple(site.id for site in spec.sites),
        position=fleet.definition.site_position,
        weight=site_weights(priority, flow_vph),
        unmet_s=np.array([memory.unmet_s.get(site.id, 0) for site in spec.sites], float),
    )
    expected = estimate(reports, links, commanded, slot, spec.slot_s, spec.limits.silent_after_slots)
    confidence = confidence_in(fleet.weather_in(slot), spec.confidence)
    return Observation(FleetState(expected, sites, confidence, spec), links)


def _remembered(memory: Memory, drone: Drone) -> DroneMemory:
    """A drone that left and came back has started counting its uploads afresh."""
    known = memory.drones.get(drone.id, DroneMemory())
    return known if known.totals[0] <= drone.uploads_sent else DroneMemory(known.level)


def _reports(drones: list[Drone], histories: list[list[HistoryEntry]]) -> Reports:
    reports = [drone.report for drone in drones]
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
    )
