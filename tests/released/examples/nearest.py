"""A scheduler of your own. From this folder: cgrdqn evaluate --schedulers cgr-dqn,nearest:Nearest"""

import numpy as np

from cgrdqn.model.arrays import Ints
from cgrdqn.model.state import FleetState


class Nearest:
    """Switches on each site's two nearest drones, at the top level."""

    def decide(self, state: FleetState) -> Ints:
        pairs, levels = state.coverage, np.zeros_like(state.drones.level)
        for site in range(len(state.sites.ids)):
            usable = (pairs.site == site) & state.eligible[pairs.drone]
            levels[pairs.drone[usable][np.argsort(pairs.distance_m[usable])[:2]]] = 3
        return state.cut_to_allowed(levels, order=np.arange(len(levels)))
