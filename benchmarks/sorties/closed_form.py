"""The fleet that `size` finds for sites at equal distances from one dock, beside the closed form's.

The watch is a whole day, in steady daylight. Usage: python benchmarks/sorties/closed_form.py
"""

import math
from datetime import date
from itertools import product
from zoneinfo import ZoneInfo

from pyproj import Geod

from cgrdqn.model.energy import Airframe
from cgrdqn.model.settings import WEATHERS, Rules
from cgrdqn.model.site import WatchedSite
from cgrdqn.model.survey import Dock, Survey
from cgrdqn.sizing.fleets import Fleets
from cgrdqn.sizing.places import choose_places
from cgrdqn.sizing.search import smallest
from cgrdqn.sorties.problem import Problem

DOCK = Dock(id="depot", lat=52.43, lon=13.54)


def ring(sites: int, metres: float) -> Problem:
    points = (Geod(ellps="WGS84").fwd(DOCK.lon, DOCK.lat, 360 * at / sites, metres) for at in range(sites))
    watched = [WatchedSite(id=f"s{at}", lat=lat, lon=lon) for at, (lon, lat, _) in enumerate(points)]
    survey, forecast = Survey(start=date(2027, 5, 3)), [(0, WEATHERS["day"])]
    return Problem(survey, ZoneInfo("UTC"), watched, [DOCK], Airframe(preset="dock3"), Rules(), forecast)


def main() -> None:
    print("| sites | metres | closed form | rounded up | found |\n| --- | --- | --- | --- | --- |")
    for sites, metres in product((1, 3, 10), (300, 1_000, 2_000)):
        problem = ring(sites, metres)
        fleets = Fleets(problem, choose_places(problem, 1_000))
        (found,) = smallest(fleets, 1).fleet
        print(
            f"| {sites} | {metres} | {fleets.closed_form:.2f} | {math.ceil(fleets.closed_form)} | {found} |"
        )


if __name__ == "__main__":
    main()
