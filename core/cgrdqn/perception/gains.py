"""Ranks a slot's frames by the accuracy they add, so that the least useful can be dropped unread."""

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.state import FleetState


def frame_gains(state: FleetState, levels: Ints) -> Floats:
    """Return (N, 2) the most accuracy that each drone's camera and LiDAR add to any site.

    Each gain is measured given only the stronger drones. Measured given all the others, two drones with the
    same view would both seem worthless, and the site would go unseen.
    """
    coverage = state.with_drones(delivery=np.ones(len(levels))).coverage  # A frame at hand has arrived.
    quality = coverage.at(levels)
    ranked = np.lexsort((-quality @ state.omega, coverage.site))
    site, drone, quality = coverage.site[ranked], coverage.drone[ranked], quality[ranked]
    log_missed = np.log(np.maximum(1 - quality, 1e-12))
    before = np.cumsum(log_missed, axis=0) - log_missed
    gain = state.omega * quality * np.exp(before - before[np.searchsorted(site, site)])
    sensors = state.drones.sensors[drone]
    gain = np.where(sensors.all(axis=1, keepdims=True), gain, gain.sum(axis=1, keepdims=True) * sensors)
    gains = np.zeros((len(levels), 2))
    np.maximum.at(gains, drone, gain)
    return gains
