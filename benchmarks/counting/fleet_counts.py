"""An hour of SUMO, counted a minute at a time through noisy drones, `cgr-dqn` and 15 % loss.

    python benchmarks/counting/fleet_counts.py [--seeds 201 202] [--only NAME]

The fleet is that of `reference`. Legs are proposed from the first five minutes.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import tomlkit
from sumo_junctions import ORIGIN, Junction, Key, simulate
from sumo_scoring import HEADER, score

from cgrdqn.counting import CONTEXT_S, bin_of, count_watches, propose_legs
from cgrdqn.counting.watches import TimedWatch
from cgrdqn.model.site import WatchedSite
from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.policy import Policy
from cgrdqn.world.scenario import built_in_text, parse_scenario
from cgrdqn.world.watched_episode import watch_episode

HOUR_S = 3600
SIGNAL = Junction(control="traffic_light", lanes=2, vph=500)
JUNCTIONS = {
    "free flow": Junction(vph=200),
    "signal": SIGNAL,
    "jam": replace(SIGNAL, vph=900, exit_speed_m_s=0.6),
}
WEATHERS = ("day", "night", "rain", "fog")


def flown(junction: Junction, weather: str, seed: int) -> tuple[list[TimedWatch], Counter[Key]]:
    with TemporaryDirectory() as folder:
        truth = simulate(junction, Path(folder), seed, HOUR_S + CONTEXT_S)
        document = tomlkit.parse(built_in_text("reference")).unwrap()
        document["episode_slots"] = (HOUR_S + CONTEXT_S - 10) // 2
        document["conditions"] = {"weather": weather, "loss": 0.15}
        document["grid"] |= {"lat": ORIGIN[0], "lon": ORIGIN[1]}
        document["tracks"] = {"file": "fcd.xml", "origin": ORIGIN}
        scenario = parse_scenario(tomlkit.dumps(document), Path(folder) / "scenario.toml")
        watches, _ = watch_episode(scenario, seed, CgrDqn(Policy()))
    return watches, Counter({key: vehicles for key, vehicles in truth.items() if key[0] < HOUR_S // 900})


def measured(watches: list[TimedWatch], truth: Counter[Key]) -> str:
    site = WatchedSite(id="site", lat=ORIGIN[0], lon=ORIGIN[1])
    site = site.model_copy(update={"legs": propose_legs(site, [w for w in watches if w.start_s < 300])})
    tallies, spent_ms = [], []
    for since_s in range(0, HOUR_S, 60):
        # Copies, so that no minute gains from another's parsing.
        near = [
            replace(w)
            for w in watches
            if w.end_s > since_s - CONTEXT_S and w.start_s < since_s + 60 + CONTEXT_S
        ]
        began_s = time.process_time()
        tallies.append(count_watches(site, near, since_s, since_s + 60))
        spent_ms.append(1000 * (time.process_time() - began_s))
    bins = [
        bin_of(site.id, datetime.fromtimestamp(60 * first, UTC), tallies[first : first + 15])
        for first in range(0, 60, 15)
    ]
    watched_s = sum(each.watched_s for each in bins)
    return f"{len(site.legs):>4}{score(bins, truth)}{watched_s:>11.0f}{median(spent_ms):>13.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[201, 202, 203, 204])
    parser.add_argument("--only", choices=JUNCTIONS, action="append")
    options = parser.parse_args()
    print(f"{'':<22}{'legs':>4}{HEADER}{'watched s':>11}{'ms a minute':>13}")
    for name in options.only or JUNCTIONS:
        for number, seed in enumerate(options.seeds):
            weather = WEATHERS[number % len(WEATHERS)]
            print(
                f"{name:<11}{weather:<6}{seed:<5}{measured(*flown(JUNCTIONS[name], weather, seed))}",
                flush=True,
            )
