"""Compiling the search before the first slot needs it."""

import numpy as np

from cgrdqn.scheduling.search import EXACT_UP_TO, guarded, pose, repriced
from cgrdqn.scheduling.snapshot import Snapshot


def compile_search() -> None:
    """Compile the Numba kernels. It takes about 20 s on a new machine; later runs load Numba's cache."""
    for drones in (1, EXACT_UP_TO + 1):  # The second is large, and short of K, so that every kernel runs.
        snapshot = {
            "limits": {"max_active": 1},
            "sites": [{"id": "s", "lat": 0, "lon": 0}],
            "drones": [{"id": str(number), "lat": 0, "lon": 0} for number in range(drones)],
        }
        problem = pose(Snapshot.model_validate(snapshot).state())
        risky = problem._replace(setbacks=problem.setbacks + 0.1)
        repriced(risky, guarded(problem, np.zeros(drones, np.int64)))
