"""Fused counts beside the truth, on recorded tracks seen through `cgrdqn.world.detection_noise`.

Usage: python benchmarks/perception/fusion_accuracy.py SCENARIO [--validation] [--episodes N] [--only CASE...]
"""

import argparse
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from cgrdqn.perception.fusion import Scene, fuse, fuse_and_judge
from cgrdqn.perception.lidar import Lidar
from cgrdqn.perception.lidar.clouds import pcd_bytes
from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.registry import built_in
from cgrdqn.world import scanner
from cgrdqn.world.detection_noise import Noise, noisy_scans
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import FIRST_TEST_SEED, FIRST_VALIDATION_SEED

SLOTS, MINUTE_SLOTS = 150, 30
LIDAR = Lidar()
CASES = {
    "together": Noise(),
    "apart": Noise(spread_s=2),
    "apart, no velocities": Noise(spread_s=2, velocity_m_s=None),
    "better detectors": Noise(spread_s=2, skill=3),
    "worse detectors": Noise(spread_s=2, skill=0.6),
    "twice the noise": Noise(position_m=2, pose_m=1, false_per_scan=0.6, spread_s=2, velocity_m_s=1),
    "exact": Noise(position_m=0, pose_m=0, false_per_scan=0, velocity_m_s=None),
    "raw clouds": Noise(),
}
RAW_EVERY = 10
"""Clouds are cast and searched in one slot of so many, since that takes long."""


MAIN_CASES = list(CASES)[:3]
"""These also run the rivals."""


def flown(scenario, seed):
    """Each slot of a run under CGR-DQN: the world as it was, the result, and whose uploads arrived."""
    episode, scheduler = Episode(scenario, seed), built_in("cgr-dqn", Policy())
    for _ in range(SLOTS):
        world = copy(episode.world)
        result = episode.step(scheduler.decide(episode.state))
        yield world, result, episode.delivered.any(axis=1)


def rivals(scans, scene, result, arrived):
    """Figures from part of the scans, through the same `fuse` and so with the same corrections."""
    state, coverage = result.state, result.state.coverage
    quality = np.zeros((len(arrived), len(state.sites.ids)))
    quality[coverage.drone, coverage.site] = 1 - (1 - coverage.at(result.levels)).prod(axis=1)
    best = np.array(state.drones.ids)[(quality * arrived[:, None]).argmax(axis=0)]
    single = []
    for drone in set(best):
        own = fuse([scan for scan in scans if scan.drone == drone], scene)
        single += [figure for figure in own if best[figure.site] == drone]
    return {
        "best drone": single,
        "rgb": fuse([scan for scan in scans if scan.modality == "rgb"], scene),
        "lidar": fuse([scan for scan in scans if scan.modality == "lidar"], scene),
    }


def scanned(scan, vehicles, rng):
    """A LiDAR's scan as a worker would make it, from a ray-cast cloud."""
    if scan.modality != "lidar":
        return scan
    pose = scanner.drone_pose(*scan.origin)
    return replace(scan, detections=LIDAR.find(pcd_bytes(scanner.scan(pose, vehicles, rng)), pose))


def measured(slots, seed, case):
    """A row for each slot, site and method. Each figure meets the truth at its own moment."""
    rng, rows = np.random.default_rng([seed, 6]), []
    noise, with_rivals, raw = CASES[case], case in MAIN_CASES, case == "raw clouds"
    for slot, (world, result, arrived) in list(enumerate(slots))[:: RAW_EVERY if raw else 1]:
        state, track_replay, time_s = result.state, world.track_replay, world._tracks_from_s + world.time_s
        radius_m = np.array([site.radius_m for site in world.placement.sites])
        scene = Scene(state.sites.position, radius_m, state.sigma_m, state.omega)
        taken = noisy_scans(world, result.levels * arrived, time_s, noise, rng)
        scans = [each.scan for each in taken]
        if raw:
            scans = [scanned(scan, track_replay.vehicles(time_s).position, rng) for scan in scans]
        fusion = fuse_and_judge(scans, scene)
        figures = {"fused": fusion.figures} | (rivals(scans, scene, result, arrived) if with_rivals else {})
        moments = {time_s} | {figure.time_s for each in figures.values() for figure in each}
        truth = {moment: track_replay.vehicles(moment) for moment in moments}
        detected = np.concatenate([[-1], *(each.vehicle for each in taken)])
        now = [set(truth[time_s].id[truth[time_s].site == site]) for site in range(len(radius_m))]
        for site, present in enumerate(now):
            common = {
                "seed": seed,
                "minute": slot // MINUTE_SLOTS,
                "slot": slot,
                "site": site,
                "drones": len({scan.drone for scan in scans}),
                "flagged": len(fusion.faults),
                "weather": world.weather_name,
                "met": result.outcome.met[site],
                "G": result.outcome.site_accuracy[site],
                "present": len(present),
                "found": len(present.intersection(detected)),
            }
            for method, each in figures.items():
                row = common | {"method": method}
                for figure in (figure for figure in each if figure.site == site):
                    row |= vars(figure) | {"true": np.count_nonzero(truth[figure.time_s].site == site)}
                rows.append(row)
    return rows


def error(rows, by=None, estimate="vehicles", true="true"):
    """The sum of absolute errors over the sum of the truth, after adding up each group."""
    rows = rows.groupby(by)[[estimate, true]].sum() if by else rows
    return (rows[estimate] - rows[true]).abs().sum() / rows[true].sum()


def report(rows):
    met = rows[rows.met]
    fused = met[met.method == "fused"].dropna(subset="true")
    shared = met[met.groupby(["seed", "slot", "site"]).true.transform("count") == met.method.nunique()]
    print(f"  {len(met) // met.method.nunique()} met site-slots, {fused.true.mean():.1f} vehicles in each")
    print("  method      no figure  slot  minute   bias  interval holds  width | slot, where all have one")
    for method, every in met.groupby("method", sort=False):
        own = every.dropna(subset="true")
        holds, alike = own.true.between(own.low, own.high).mean(), shared[shared.method == method]
        print(
            f"  {method:11} {1 - len(own) / len(every):7.1%} {error(own):6.1%}"
            f" {error(own, ['seed', 'site', 'minute']):6.1%} {own.vehicles.sum() / own.true.sum() - 1:+7.1%}"
            f" {holds:12.1%} {(own.high - own.low).mean():8.1f} | {error(alike):.1%}"
        )
    within = ((fused.vehicles - fused.true).abs() <= 0.1 * fused.true).mean()
    weathers = ", ".join(f"{name} {error(own):.1%}" for name, own in fused.groupby("weather"))
    print(f"  fused: {within:.1%} of single figures within 10 %; slot error in {weathers}")
    print(f"  an empty met site gets {fused[fused.true == 0].vehicles.mean():.2f} vehicles on average")
    slots = rows.drop_duplicates(["seed", "slot"])
    print(f"  flagged, though none is faulty: {slots.flagged.sum()} of {slots.drones.sum()} drone-slots")
    unmet = rows[~rows.met & (rows.method == "fused")]
    known = unmet.dropna(subset="true")
    print(
        f"  {len(unmet)} unmet site-slots: {len(known)} figures, error {error(known):.1%}, "
        f"interval holds {known.true.between(known.low, known.high).mean():.1%}"
    )


def report_accuracy_model(rows):
    """Both shares are of the vehicles present, so a busy site counts for more."""
    rows = rows[rows.method == "fused"]
    print("  G in          site-slots  mean G  really detected  seen_share")
    for band, own in rows.groupby(pd.cut(rows.G, [-1, 0.5, 0.7, 0.85, 0.9, 0.95, 1]), observed=True):
        known = own.dropna(subset="true")
        print(
            f"  {band!s:13} {len(own):8} {(own.G * own.present).sum() / own.present.sum():8.3f}"
            f" {own.found.sum() / own.present.sum():12.3f}"
            f" {(known.seen_share * known.present).sum() / max(1, known.present.sum()):14.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario")
    parser.add_argument("--validation", action="store_true", help="use the seeds that are for tuning")
    parser.add_argument("--episodes", type=int, default=10, help="they take the weathers in turn")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    scenario = load_scenario(options.scenario)
    first, weathers = (
        FIRST_VALIDATION_SEED if options.validation else FIRST_TEST_SEED,
        sorted(scenario.conditions.weather),
    )
    rows = {name: [] for name in options.only}
    for n in range(options.episodes):
        conditions = scenario.conditions.model_copy(update={"weather": (weathers[n % len(weathers)],)})
        slots = list(flown(scenario.model_copy(update={"conditions": conditions}), first + n))
        for name, own in rows.items():
            own += measured(slots, first + n, name)
    for name, own in rows.items():
        print(name)
        report(pd.DataFrame(own))
        if name == "together":
            report_accuracy_model(pd.DataFrame(own))
