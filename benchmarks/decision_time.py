"""How a whole CGR-DQN decision, features and network included, grows with the fleet.

Usage: python benchmarks/decision_time.py [CHECKOUT]

Given a checkout of another release, it times that one's shipped policy too, turn about with this one's.
"""

import os
import subprocess
import sys
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

from fleets import chain, grid

from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.warm_up import compile_search
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.world import FIRST_TEST_SEED


def measure(scenario: Scenario, scheduler: CgrDqn) -> tuple[float, float]:
    """Mean milliseconds over 30 slots, and the peak megabytes of NumPy's and Numba's arrays in one."""
    times_s = []
    for seed in range(FIRST_TEST_SEED, FIRST_TEST_SEED + 3):
        episode = Episode(scenario, seed)
        for _ in range(10):
            began_s = time.perf_counter()
            levels = scheduler.decide(episode.state)
            times_s.append(time.perf_counter() - began_s)
            episode.step(levels)
    tracemalloc.start()
    scheduler.decide(replace(episode.state))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1000 * mean(times_s), peak_bytes / 1e6


_TIMED = """
import sys, time
from cgrdqn.model.settings import Limits
from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.policy import Policy
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import Grid, Scenario, load_scenario

fog = Scenario(format=1, name="fog", grid=Grid(sites=250, drones=1000), limits=Limits(max_active=500))
scheduler = CgrDqn(Policy())
for scenario, episodes, slots in ((load_scenario("reference"), 20, 100), (fog.under("fog", 0.1), 3, 10)):
    times_s = []
    for seed in (0, *range(2_000_000, 2_000_000 + episodes)):  # The first only loads the kernels.
        episode = Episode(scenario, seed)
        for _ in range(slots):
            began_s = time.thread_time()
            levels = scheduler.decide(episode.state)
            times_s.append(time.thread_time() - began_s)
            episode.step(levels)
    print(1000 * sum(times_s[slots:]) / episodes / slots)
"""


def beside(other: Path) -> None:
    """Print the median of three runs' mean processor time, for this checkout and the other."""

    def timed(checkout: Path) -> list[float]:
        path = os.pathsep.join(str(checkout.resolve() / part) for part in ("core", "models"))
        printed = subprocess.check_output(
            [sys.executable, "-c", _TIMED], env=os.environ | {"PYTHONPATH": path}
        )
        return [float(line) for line in printed.split()]

    runs = [(timed(Path(__file__).parents[1]), timed(other)) for _ in range(3)]
    print("\n| drones | this release, ms | the other, ms | ratio |\n" + "| --- " * 4 + "|")
    for case, label in enumerate(("10, `reference`", "1,000, in fog")):
        ours, theirs = (median(run[side][case] for run in runs) for side in (0, 1))
        print(f"| {label} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |")


def main() -> None:
    compile_search()
    scheduler = CgrDqn(Policy())
    print("| layout | 100 drones, ms | 1,000 drones, ms | time ratio | memory ratio |\n" + "| --- " * 5 + "|")
    for layout in (grid, chain):
        for weather in ("day", "fog"):
            (small_ms, small_mb), (ms, mb) = (
                measure(layout(size, weather), scheduler) for size in (100, 1000)
            )
            ratios = f"{ms / small_ms:.1f} | {mb / small_mb:.1f}"
            print(f"| {layout.__name__}, {weather} | {small_ms:.1f} | {ms:.0f} | {ratios} |", flush=True)
    if len(sys.argv) > 1:
        beside(Path(sys.argv[1]))


if __name__ == "__main__":
    main()
