"""The weight of sites that the search meets, beside HiGHS and PSO on the same states.

Usage: python benchmarks/search_quality.py [SOLVER_SECONDS]
"""

import sys
import time

import numpy as np
from fleets import grid
from scipy.optimize import Bounds, LinearConstraint, brentq, milp

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.scheduling.baselines import Thrifty
from cgrdqn.scheduling.pso import ParticleSwarm
from cgrdqn.scheduling.scheduler import Myopic
from cgrdqn.scheduling.search import Problem, pose, score
from cgrdqn.scheduling.warm_up import compile_search
from cgrdqn.world.episode import Episode
from cgrdqn.world.world import FIRST_TEST_SEED

CHORDS = 4


def covering_rows(problem: Problem, site: int) -> tuple[Ints, Floats]:
    """Variables, and rows of coefficients that each sum to 1 or more only where the site is met.

    With a = the sum of -ln(1 - q) in each modality, the met region is convex in a. Chords of its
    boundary lie inside it, so whatever the solver calls met is met.
    """
    pairs = problem.site_pairs[problem.site_start[site] : problem.site_start[site + 1]]
    cover = -np.log1p(-problem.quality[pairs, 1:]).reshape(-1, 2)
    angles = np.arctan2(cover[:, 1], cover[:, 0])

    def boundary(angle: float) -> Floats:
        ray = np.array([np.cos(angle), np.sin(angle)])
        return ray * brentq(lambda r: problem.omega @ np.exp(-r * ray) - 1 + problem.min_accuracy, 0, 1e4)

    corners = [boundary(angle) for angle in np.linspace(angles.min() - 1e-3, angles.max() + 1e-3, CHORDS + 1)]
    normals = [np.linalg.solve(corners[chord : chord + 2], [1, 1]) for chord in range(CHORDS)]
    return (3 * problem.pair_drone[pairs, None] + np.arange(3)).ravel(), np.minimum(1, normals @ cover.T)


def solve(problem: Problem, seconds: float) -> tuple[Ints, float]:
    """The solver's best schedule and its upper bound. Variables: 3 levels a drone, then 1 for each site."""
    drones, sites = len(problem.power_w), len(problem.weight)
    covering = np.zeros((sites, CHORDS, 3 * drones + sites))
    for site in range(sites):
        variables, rows = covering_rows(problem, site)
        covering[site][:, variables], covering[site][:, 3 * drones + site] = rows, -1
    using = np.vstack(
        [np.repeat(np.eye(drones), 3, axis=1), np.ones(3 * drones), problem.power_w[:, 1:].ravel()]
    )
    limits = [*[1] * drones, problem.max_active, problem.max_power_w]
    found = milp(
        np.concatenate([np.zeros(3 * drones), -problem.guard_weight]),
        constraints=[
            LinearConstraint(covering.reshape(sites * CHORDS, -1), lb=0),
            LinearConstraint(np.pad(using, ((0, 0), (0, sites))), ub=limits),
        ],
        integrality=1,
        bounds=Bounds(0, 1),
        options={"time_limit": seconds},
    )
    return found.x[: 3 * drones].round().astype(np.int64).reshape(drones, 3) @ [
        1,
        2,
        3,
    ], -found.mip_dual_bound


def main(seconds: float) -> None:
    compile_search()
    print(
        "| drones | case | search | HiGHS | its bound | PSO | search / HiGHS | HiGHS's time / the search's |"
    )
    print("| --- " * 8 + "|")
    for drones in (24, 60, 120, 200):
        for weather, k_share in (("fog", 0.5), ("rain", 0.5), ("day", 0.25)):
            episode = Episode(grid(drones, weather, k_share), FIRST_TEST_SEED + drones)
            for _ in range(5):  # Warmed by another scheduler, so that the search has no head start.
                episode.step(Thrifty().decide(episode.state))
            state, problem, began_s = episode.state, pose(episode.state), time.perf_counter()
            searched, between_s = Myopic().decide(state), time.perf_counter()
            solved, bound = solve(problem, seconds)
            slower = (time.perf_counter() - between_s) / (between_s - began_s)
            schedules = (searched, solved, ParticleSwarm(rounds=300).decide(state))
            assert all(map(state.allows, schedules))
            ours, solver, swarm = (score(problem, levels)[0] for levels in schedules)
            figures = " | ".join(f"{value:.3f}" for value in (ours, solver, bound, swarm, ours / solver))
            print(f"| {drones} | {weather}, K = {state.max_active} | {figures} | {slower:.0f} |", flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 60)
