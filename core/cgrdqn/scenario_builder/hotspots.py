"""Sites proposed from tracks: the places where traffic is densest."""

import numpy as np
import pandas as pd

from cgrdqn.inputs.tracks.reader import Tracks
from cgrdqn.model.arrays import Floats
from cgrdqn.model.geodesy import Places
from cgrdqn.model.site import DEFAULT_RADIUS_M

_CELL_M = 15
_MOST_CELLS = 100_000
_LONGEST_WAIT_S = 60
"""Caps a vehicle's time in one cell, so that a queue outweighs a car park."""
_LEAST_SHARE = 0.2  # Of the highest density. Lower peaks are not proposed.


def densest_places(tracks: Tracks, most: int) -> Floats:
    """Return up to `most` peaks of traffic density, (n, 2), densest first, whose circles do not overlap."""
    cell = np.floor(Places(tracks.position).tree.data / _CELL_M).astype(np.int64)
    samples = pd.DataFrame(cell).assign(vehicle=tracks.vehicle, sample=np.arange(len(cell)))
    stays = samples.groupby([0, 1, 2, "vehicle"])["sample"].agg(["size", "first"])
    stays["time_s"] = np.minimum(stays["size"] * tracks.step_s, _LONGEST_WAIT_S)
    cells = stays.groupby(level=[0, 1, 2]).agg({"time_s": "sum", "first": "first"})
    cells = cells.nlargest(_MOST_CELLS, "time_s")

    position, time_s = tracks.position[cells["first"].to_numpy()], cells["time_s"].to_numpy()
    tree = Places(position).tree
    near = tree.sparse_distance_matrix(tree, DEFAULT_RADIUS_M, output_type="ndarray")
    # Nearer traffic counts for more, which centres a site on its junction.
    density = np.bincount(near["i"], time_s[near["j"]] * (1 - (near["v"] / DEFAULT_RADIUS_M) ** 2))
    least, chosen = _LEAST_SHARE * density.max(), list[int]()
    while len(chosen) < most and density.max() >= least:
        chosen.append(int(density.argmax()))
        density[tree.query_ball_point(tree.data[chosen[-1]], 2 * DEFAULT_RADIUS_M)] = 0
    return position[chosen]
