"""Drones that are docked or in transit, which no scheduler may count on."""

from dataclasses import replace

import numpy as np

from cgrdqn.model.arrays import Bools
from cgrdqn.model.record import TrackRecord
from cgrdqn.model.state import FleetState
from cgrdqn.protocol.schedule import Order
from cgrdqn.scheduling.estimation import Links
from cgrdqn_service.fleet import Drone

_ORDERS = {
    "docked": Order(0, "docked", "it is in its dock"),
    "outbound": Order(0, "in_transit", "it is flying to a site"),
    "returning": Order(0, "in_transit", "it is flying home"),
}


def in_phases(drones: list[Drone], *phases: str) -> Bools:
    return np.array([drone.report.phase in phases for drone in drones], np.bool_)


def fresh_if_docked(links: Links, drones: list[Drone]) -> Links:
    """Return the links with each docked drone's track record blank, so that each sortie is judged anew."""
    if not (docked := in_phases(drones, "docked")).any():
        return links
    return replace(links, record=TrackRecord(*np.where(docked, TrackRecord.blank(len(drones)), links.record)))


def set_aside(state: FleetState, drones: list[Drone]) -> tuple[FleetState, dict[str, Order]]:
    """Return the state with no position for those off station, and the orders that say where they are.

    A docked drone may be switched off, so it is never silent. One in transit may be.
    """
    if not (away := in_phases(drones, *_ORDERS)).any():
        return state, {}
    silent = state.drones.silent & ~in_phases(drones, "docked")
    orders = {drones[n].id: _ORDERS[drones[n].report.phase or ""] for n in np.flatnonzero(away & ~silent)}
    position = np.where(away[:, None], np.nan, state.drones.position)
    return state.with_drones(position=position, silent=silent), orders
