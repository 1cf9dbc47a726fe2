"""Turns the world's state into the messages that drones and the traffic centre send."""

from dataclasses import replace

import numpy as np

from cgrdqn.model.arrays import Ints
from cgrdqn.model.settings import MODALITIES
from cgrdqn.model.state import Drones, FleetState
from cgrdqn.protocol.fleets import Traffic
from cgrdqn.protocol.reports import DroneState
from cgrdqn.protocol.uploads import MAX_DETECTIONS, Detection
from cgrdqn.world.world import Sightings, World


def reported_drones(world: World, state: FleetState) -> Drones:
    """Return the drones as they know themselves. One that flies from a dock has a position in every phase."""
    if not world.airfield:
        return state.drones
    return replace(state.drones, position=world.airfield.motion()[0])


def drone_state(drones: Drones, index: int) -> DroneState:
    """Return one drone's state. A drone that is away recharging has no position."""
    lat, lon = (None if np.isnan(degrees) else degrees for degrees in drones.position[index].tolist())
    north_m_s, east_m_s = np.clip(drones.velocity_m_s[index], -200, 200).tolist()
    return DroneState(
        lat=lat,
        lon=lon,
        north_m_s=north_m_s,
        east_m_s=east_m_s,
        battery_pct=drones.battery_pct[index],
        load=drones.load[index],
        sensors=tuple(m for m, has in zip(MODALITIES, drones.sensors[index], strict=True) if has),
        unit_power_w=drones.unit_power_w[index],
        records_on_board=False,
    )


def detections(seen: Sightings, levels: Ints) -> list[list[Detection]]:
    """Return each drone's detections."""
    by_drone: list[list[Detection]] = [[] for _ in levels]
    rows = (seen.drone, seen.vehicle_position[seen.vehicle], seen.modality, seen.confidence)
    for drone, (lat, lon), modality, confidence in zip(*(column.tolist() for column in rows), strict=True):
        by_drone[drone].append(
            Detection(lat=lat, lon=lon, modality=MODALITIES[modality], confidence=confidence)
        )
    return [found[:MAX_DETECTIONS] for found in by_drone]


def traffic(world: World) -> Traffic:
    return Traffic(flow_vph=dict(zip(world.site_ids, world.flow_vph.tolist(), strict=True)))
