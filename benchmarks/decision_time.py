"""How a whole CGR-DQN decision, features and network included, grows with the fleet.

Usage: python benchmarks/decision_time.py
"""

import time
import tracemalloc
from dataclasses import replace
from statistics import mean

from fleets import chain, grid

from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.warm_up import compile_search
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import Scenario, load_scenario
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
    print(f"\nreference, 10 drones: {measure(load_scenario('reference'), scheduler)[0]:.2f} ms")


if __name__ == "__main__":
    main()
