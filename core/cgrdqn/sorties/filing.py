"""Writing a cleared draft out as the sortie that a drone is given."""

import math
from itertools import pairwise

import numpy as np

from cgrdqn.protocol.flying.sorties import Point, Sortie, Transit, Visit
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.routes import Chart
from cgrdqn.sorties.separation.clearance import Cleared


def filed(cleared: Cleared, problem: Problem, chart: Chart, battery: Battery) -> Sortie:
    draft, legs = cleared
    dock, paths = problem.docks[draft.dock], list[list[Point]]()
    for leg in legs:
        metres = np.array([(point.real, point.imag) for point in leg.track.points])
        paths.append([(round(lon, 7), round(lat, 7)) for lon, lat in chart.to_degrees(metres).tolist()])
    paths[0][0] = paths[-1][-1] = dock.lon, dock.lat
    visits = [
        Visit(
            site=problem.sites[draft.stops[leg.hop].need.station.site].id,
            arrive=problem.local(leg.set_off_s + leg.track.seconds),
            leave=problem.local(following.set_off_s),
            station=draft.stops[leg.hop].need.station.number,
        )
        for leg, following in pairwise(legs)
    ]
    transits = [
        Transit(path=path, height_m=leg.track.height_m, passing_s=[round(s, 2) for s in leg.track.passing_s])
        for leg, path in zip(legs, paths, strict=True)
    ]
    needed_wh = min(battery.full_wh, battery.needed_wh(draft.energy_wh))
    return Sortie(
        drone=draft.drone,
        dock=dock.id,
        launch=problem.local(draft.launch_s),
        land=problem.local(draft.land_s),
        visits=visits,
        path=[paths[0][0], *(point for path in paths for point in path[1:])],
        # Both are rounded down, so that sums of them keep within the battery as the exact ones do.
        energy_wh=math.floor(1000 * draft.energy_wh) / 1000,
        launch_pct=math.floor(1000 * needed_wh / battery.capacity_wh) / 10,
        transits=transits,
        height_m=problem.survey.height_m,
        pack=draft.pack,
    )
