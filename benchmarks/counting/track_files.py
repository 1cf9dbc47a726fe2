"""Counts from SUMO's track files, clean and spoiled, against its route output. Legs are proposed.

python benchmarks/counting/track_files.py [--seed 201] [--only NAME]
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import numpy as np
from sumo_junctions import ORIGIN, Junction, simulate
from sumo_scoring import HEADER, score

from cgrdqn.counting.recording import count_recording
from cgrdqn.inputs.tracks.clock import unix_times
from cgrdqn.inputs.tracks.reader import Tracks, read_tracks
from cgrdqn.model.geodesy import displace
from cgrdqn.model.site import WatchedSite

SIGNAL = Junction(control="traffic_light", lanes=2, vph=500)
JUNCTIONS = {
    "crossroads": Junction(vph=200),
    "signal": SIGNAL,
    "left-hand": replace(SIGNAL, lefthand=True, u_turns=True),
    "u-turns": replace(SIGNAL, u_turns=True),
    "jam": replace(SIGNAL, vph=900, exit_speed_m_s=0.6),
    "T": Junction({"WB": 90, "NB": 180, "EB": 270}),
    "skewed": Junction({"SB": 20, "WB": 65, "NB": 200, "EB": 245}, 200, control="traffic_light"),
    "five legs": replace(SIGNAL, legs={"SB": 0, "SW": 45, "WB": 95, "NB": 180, "EB": 270}, vph=300),
    "small roundabout": Junction(ring_m=10, vph=250, u_turns=True),
    "large roundabout": Junction(ring_m=55, lanes=2, u_turns=True),
    "left-hand roundabout": Junction({"SB": 0, "WB": 110, "EB": 240}, ring_m=25, lefthand=True),
    "plain road": Junction({"WB": 70, "EB": 250}, 1200, lanes=2, speed_m_s=30),
    "dual carriageways": replace(SIGNAL, lanes=3, median_m=14, u_turns=True),
    "one-way legs": replace(SIGNAL, no_entry=("SB", "WB"), no_exit=("NB",)),
}
SPOILERS = {
    "clean": {},
    "site 10 m off": {"offset_m": 10},
    "every 2 s": {"every_s": 2},
    "1 m noise": {"noise_m": 1},
    "broken": {"break_each_s": 20},
    "all, every 1 s": {"offset_m": 6, "every_s": 1, "noise_m": 1, "break_each_s": 20},
}


def spoiled(
    tracks: Tracks,
    rng: np.random.Generator,
    every_s: float = 0.5,
    noise_m: float = 0,
    break_each_s: float = np.inf,
) -> Tracks:
    """Return tracks thinned, shaken and broken. At a break a vehicle is lost for up to 3 s, with its id."""
    order = np.lexsort((tracks.clock_s, tracks.vehicle))
    time_s, vehicle = tracks.clock_s[order], tracks.vehicle[order]
    begins = np.append(True, np.diff(vehicle) != 0)
    breaks = (rng.random(len(order)) < tracks.step_s / break_each_s) & ~begins
    piece = np.cumsum(begins | breaks) - 1
    hidden_until_s = (time_s + breaks * rng.uniform(0, 3, len(order)))[begins | breaks]
    kept = (time_s >= hidden_until_s[piece]) & (time_s % every_s == 0)
    return replace(
        tracks,
        kinds=[tracks.kinds[number] for number in vehicle[begins | breaks]],
        vehicle=piece[kept],
        clock_s=time_s[kept],
        position=displace(tracks.position[order][kept], rng.normal(0, noise_m, (kept.sum(), 2))),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=201)
    parser.add_argument("--only", choices=JUNCTIONS, action="append")
    options = parser.parse_args()
    print(f"{'':<38}{'legs':>4}{HEADER}")
    for name in options.only or JUNCTIONS:
        with TemporaryDirectory() as folder:
            truth = simulate(JUNCTIONS[name], Path(folder), options.seed, 1800)
            clean = read_tracks(Path(folder) / "fcd.xml", ORIGIN)
        for spoiler, faults in SPOILERS.items():
            offset_m = faults.get("offset_m", 0) * np.array([[0.6, 0.8]])
            lat, lon = displace(np.array([ORIGIN]), offset_m)[0].tolist()
            others = {fault: size for fault, size in faults.items() if fault != "offset_m"}
            given = spoiled(clean, np.random.default_rng(options.seed), **others)
            sites = [WatchedSite(id="site", lat=lat, lon=lon)]
            (counted,) = count_recording(given, sites, unix_times(given, ZoneInfo("UTC"), None)[0])
            print(
                f"{name:<22}{spoiler:<16}{len(counted.site.legs):>4}{score(counted.bins, truth)}", flush=True
            )
