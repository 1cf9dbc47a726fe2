"""Estimates of 15-minute bins from a short look at a signal, on traffic from SUMO.

Usage: python benchmarks/counting/short_looks.py [--tuning]
"""

import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree
from zoneinfo import ZoneInfo

import numpy as np
from known_counts import MOVEMENTS, SITE, TURNS, by_level, count_bins, score

from cgrdqn.protocol.counting.counts import BIN_S
from cgrdqn.traffic.estimates import volumes

BINS, START, STEP = 24, datetime(2026, 6, 3, 10, tzinfo=UTC), timedelta(seconds=BIN_S)
TUNING, TEST = [(70, 300), (100, 700)], [(60, 500), (90, 200), (120, 800)]
"""Each signal's cycle in seconds, and the mean flow on an approach in vehicles an hour."""
LEGS = ["bottom0", "left0", "top0", "right0"]
ARRIVES_BY = {"NB": 0, "EB": 1, "SB": 2, "WB": 3}


def passages(cycle_s, flow_vph, rng):
    """(BINS, BIN_S, 12) the vehicles that cross the stop line in each second, by movement."""
    flows = []
    for number, (approach, turn) in enumerate(MOVEMENTS):
        leg = ARRIVES_BY[approach]
        rate = flow_vph / 3600 * (0.1, 0.7, 0.2)[TURNS.index(turn)] * rng.uniform(0.7, 1.3)
        flows.append(
            f'<flow id="{number}" end="{(BINS + 1) * BIN_S}" period="exp({rate})" departLane="best" '
            f'from="{LEGS[leg]}A0" to="A0{LEGS[(leg + 1 + TURNS.index(turn)) % 4]}"/>'
        )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.xml").write_text(f"<routes>{''.join(flows)}</routes>")
        for command in (
            "netgenerate --grid --grid.number 1 --grid.attach-length 300 -L 3 --tls.set A0 -o net.xml "
            f"--tls.cycle.time {cycle_s}",
            "sumo -n net.xml -r in.xml --vehroute-output out.xml --vehroute-output.exit-times",
        ):
            subprocess.run([*command.split(), "-X", "never"], cwd=folder, check=True, capture_output=True)
        vehicles = ElementTree.parse(Path(folder, "out.xml")).findall("vehicle")
    passed = np.zeros(((BINS + 1) * BIN_S, len(MOVEMENTS)), int)
    for vehicle in vehicles:
        second = int(float(vehicle.find("route").get("exitTimes").split()[0]))
        if second < len(passed):
            passed[second, int(vehicle.get("id").split(".")[0])] += 1
    return passed.reshape(BINS + 1, BIN_S, -1)[1:]


def one_look(seconds):
    return lambda rng: (np.arange(BIN_S) - rng.integers(BIN_S, size=(BINS, 1))) % BIN_S < seconds


def broken(share):
    return lambda rng: np.repeat(rng.random((BINS, BIN_S // 10)) < share, 10, axis=1)


LOOKS = {f"one look of {seconds} s": one_look(seconds) for seconds in (30, 60, 180, 300, 600)} | {
    f"{share:.0%}, in pieces of 10 s": broken(share) for share in (0.25, 0.85)
}


def measure(signals, rng):
    for name, look in LOOKS.items():
        cases, expanded, true = {"alone": [], "in every bin": []}, [], []
        for passed in signals * 3:
            watching, truth = look(rng), passed.sum(axis=1)
            counts, watched_s = (passed * watching[..., None]).sum(axis=1), watching.sum(axis=1)
            bins = count_bins(START, counts, watched_s)
            together = volumes(SITE, bins, START, START + BINS * STEP, ZoneInfo("UTC"))
            alone = [
                volumes(SITE, [each], each.start, each.start + STEP, ZoneInfo("UTC"))[0] for each in bins
            ]
            cases["in every bin"].append(by_level(together, truth))
            cases["alone"].append(by_level(alone, truth))
            expanded.append(counts.reshape(BINS, 4, 3).sum(axis=2) * BIN_S / watched_s[:, None])
            true.append(truth.reshape(BINS, 4, 3).sum(axis=2))
        error = np.abs(np.subtract(expanded, true)).sum() / np.sum(true)
        print(f"{name}: plain expansion of an approach is {error:.1%} out")
        for kind, found in cases.items():
            for level in found[0]:
                print(f"  {kind:13}{level:9}", score(np.hstack([each[level] for each in found])))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    measure([passages(*signal, rng) for signal in (TUNING if "--tuning" in sys.argv else TEST)], rng)
