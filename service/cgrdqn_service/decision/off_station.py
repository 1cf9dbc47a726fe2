"""Drones that are docked, in transit or relieved, which no scheduler may count on."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from cgrdqn.model.arrays import Bools
from cgrdqn.model.geodesy import earth_centred
from cgrdqn.model.record import TrackRecord
from cgrdqn.model.state import FleetState
from cgrdqn.protocol.schedule import Order
from cgrdqn.scheduling.estimation import Links
from cgrdqn_service.fleet import Drone

_ORDERS = {
    "docked": Order(0, "docked", "it is docked"),
    "outbound": Order(0, "in_transit", "it is flying to a site"),
    "returning": Order(0, "in_transit", "it is flying home"),
}
_RELIEVED = Order(0, "in_transit", "it has been relieved, and is about to leave its site")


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


def hand_over(
    state: FleetState, drones: list[Drone], steered: Collection[str]
) -> tuple[FleetState, dict[str, Order]]:
    """Return the state and the orders that pass each leaving drone's site to the others on station there.

    Those that are off are first warmed up beside it, and it is then set aside. Drones that an operator has
    `steered` relieve nobody.
    """
    if not (leaving := in_phases(drones, "leaving")).any():
        return state, {}
    ids, levels, position = state.drones.ids, state.drones.level, state.drones.position.copy()
    staying = in_phases(drones, "on_station") & state.eligible & [name not in steered for name in ids]
    apart_m = earth_centred(position)[:, None] - earth_centred(state.sites.position)
    nearest_site, orders = np.linalg.norm(apart_m, axis=2).argmin(axis=1), dict[str, Order]()
    for drone in np.flatnonzero(leaving & state.available):
        reliefs = np.flatnonzero(staying & (nearest_site == nearest_site[drone]))
        if levels[drone] and len(cold := reliefs[levels[reliefs] == 0]):
            warming = Order(int(levels[drone]), "needed", f"it is warming up, to relieve {ids[drone]}")
            orders |= {ids[relief]: warming for relief in cold}
        elif len(reliefs):
            orders[ids[drone]], position[drone] = _RELIEVED, np.nan
    return state.with_drones(position=position), orders


def whereabouts(orders: dict[str, Order]) -> dict[str, str]:
    """Return where each drone that the orders set aside is, in words."""
    return {name: order.detail for name, order in orders.items() if order in (*_ORDERS.values(), _RELIEVED)}
