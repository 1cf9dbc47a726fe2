"""Compiling the search before the first slot needs it."""

from cgrdqn.scheduling.scheduler import Myopic
from cgrdqn.scheduling.search import EXACT_UP_TO
from cgrdqn.scheduling.snapshot import Snapshot


def compile_search() -> None:
    """Compile the Numba kernels. It takes about 20 s on a new machine; later runs load Numba's cache."""
    for drones in (1, EXACT_UP_TO + 1):  # The second is large, and short of K, so that every kernel runs.
        snapshot = {
            "limits": {"max_active": 1},
            "sites": [{"id": "s", "lat": 0, "lon": 0}],
            "drones": [{"id": str(number), "lat": 0, "lon": 0} for number in range(drones)],
        }
        Myopic().decide(Snapshot.model_validate(snapshot).state())
