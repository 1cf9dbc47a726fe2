"""Whether the fleet of Arribas, Cholvi and Mancuso's closed form watches equidistant sites without a break.

PYTHONPATH=tests python benchmarks/sorties/closed_form.py
"""

import math
from itertools import product

from against_exact import numbers
from exact import HANDOVER_S

from cgrdqn.sorties.planner import plan
from support.sorties.cases import ring, survey

WINDOWS = ["06:00-12:00"]


def cycle(sites, radius_m):
    """Return the seconds on station in a sortie, and the rest of its flight and charging."""
    case = numbers(survey(ring(sites, radius_m), 1))
    trip, usable_wh = max(each[0] for each in case.trips), (case.full_wh - case.reserve_wh) / case.margin
    stay_s = (usable_wh - trip.energy_wh) / case.station_wh_s - HANDOVER_S
    return stay_s, trip.out_s + trip.home_s + HANDOVER_S + usable_wh / case.charge_wh_s


def main():
    print("| sites | distance, m | turnaround, s | closed form | drones | watched |")
    for sites, radius_m in product((1, 2, 3, 5, 8, 12), (300, 1_000, 2_500)):
        stay_s, away_s = cycle(sites, radius_m)
        drones = math.ceil(sites * (1 + (away_s + 180) / stay_s))
        exactly_enough_s = math.floor((drones / sites - 1) * stay_s - away_s)
        for turnaround_s in (180, exactly_enough_s):
            problem = survey(
                ring(sites, radius_m), drones, windows=WINDOWS, airframe={"turnaround_s": turnaround_s}
            )
            needed, watched = (
                sites * (1 + (away_s + turnaround_s) / stay_s),
                plan(problem, effort=0).watched_share,
            )
            print(
                f"| {sites} | {radius_m} | {turnaround_s} | {needed:.3f} | {drones} | {watched:.3%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
