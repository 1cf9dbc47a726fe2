"""Naming, as the cause of an unmet site, a drone that the spec lists but that has never reported."""

from dataclasses import fields, replace

import numpy as np

from cgrdqn.model.outcome import reachable_accuracy
from cgrdqn.model.record import TrackRecord
from cgrdqn.model.state import Drones, FleetState
from cgrdqn.protocol.fleets import FleetDrone, FleetSpec
from cgrdqn.protocol.schedule import Schedule
from cgrdqn.scheduling.causes import diagnose
from cgrdqn.scheduling.forcing import Orders

_FOR_WANT_OF_REACH = ("no_drone_in_reach", "weather", "link_or_load")


def name_absent_drones(schedule: Schedule, state: FleetState, orders: Orders, spec: FleetSpec) -> None:
    """Give the cause `drone_unavailable` to each site that those drones would meet from their stations."""
    unmet = np.array([site.cause in _FOR_WANT_OF_REACH for site in schedule.sites])
    heard = set(state.drones.ids)
    if not (unmet.any() and (absent := [drone for drone in spec.drones if drone.id not in heard])):
        return
    words = {name: order.detail for name, order in orders.items() if not order.level}
    words |= {drone.id: "it is expected, and has not reported" for drone in absent}
    warm = replace(state, drones=_with_absent(state.drones, absent)).warmed_up
    levels = np.pad([command.level for command in schedule.commands], (0, len(absent))).astype(np.int64)
    for index, found in diagnose(warm, levels, reachable_accuracy(warm), unmet, words).items():
        if found.cause == "drone_unavailable":
            schedule.sites[index].cause, schedule.sites[index].detail = found


def _with_absent(drones: Drones, absent: list[FleetDrone]) -> Drones:
    """Return `drones`, then the absent ones: silent, with both sensors, and with their stations as posts."""
    fill = {"position": np.nan, "sensors": True, "silent": True}
    columns = {}
    for name in {field.name for field in fields(drones)} - {"ids", "record"}:
        column = getattr(drones, name)
        more = np.full((len(absent), *column.shape[1:]), fill.get(name, 0), column.dtype)
        columns[name] = np.concatenate([column, more])
    record = TrackRecord.blank(len(absent))
    record.post_lat[:], record.post_lon[:] = np.transpose([(drone.lat, drone.lon) for drone in absent])
    return Drones(
        ids=(*drones.ids, *(drone.id for drone in absent)),
        record=TrackRecord(*np.hstack([drones.record, record])),
        **columns,
    )
