"""A survey's docks, sites and zones on a flat chart."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from cgrdqn.model.survey import CEILING_M, Span
from cgrdqn.model.zones import Zone
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.routes import CLEARANCE_M, Chart

_MARGIN_M = 10_000


class Ground:
    """Positions are in metres east and north."""

    def __init__(self, problem: Problem) -> None:
        battery = Battery(problem)
        self.longest_flight_s = 3600 * battery.usable_wh(battery.full_wh) / problem.airframe.hover_power_w
        places = [(each.lon, each.lat) for each in problem.docks] + [(s.lon, s.lat) for s in problem.sites]
        self.chart = Chart(np.array(places), _MARGIN_M)
        self.docks, self.sites = np.split(self.chart.places, [len(problem.docks)])
        period = self.widened([(problem.windows[0][0], problem.windows[-1][1])])[0]
        low = [zone for zone in problem.zones if zone.reaches(0, CEILING_M) and zone.in_force(*period)]
        near = [(zone, shape) for zone in low if not (shape := self.chart.keep_out(zone)).is_empty]
        self.zones = [(zone, shape.buffer(-CLEARANCE_M, join_style="mitre")) for zone, shape in near]
        """Those that a drone could meet during the survey, with their shapes."""
        self._kept_out = shapely.STRtree([shape for _, shape in near])

    def widened(self, spans: Sequence[Span]) -> list[Span]:
        """Return each span with a flight's time before and after it."""
        return [(a - self.longest_flight_s, b + self.longest_flight_s) for a, b in spans]

    def zones_near(self, shape: BaseGeometry, spans: Sequence[Span], heights_m: Span) -> list[Zone]:
        """Return the zones that keep drones from part of a shape, at some of these times and heights."""
        zones = (self.zones[at][0] for at in sorted(self._kept_out.query(shape, "intersects")))
        return [zone for zone in zones if _applies(zone, spans, heights_m)]

    def may_return_straight(self, sortie: Sortie) -> bool:
        """Return whether the straight way home from every point of a sortie is clear of zones."""
        path = self.chart.to_metres(np.array(sortie.path))
        swept = shapely.convex_hull(shapely.multipoints([(path[0], *leg) for leg in pairwise(path)]))
        flight = [(sortie.launch.timestamp(), sortie.land.timestamp())]
        heights_m = [sortie.height_m, *(transit.height_m for transit in sortie.transits)]
        near = (self.zones[at] for at in set(self._kept_out.query(swept)[1].tolist()))
        return not any(
            _applies(zone, flight, (min(heights_m), max(heights_m)))
            and shapely.intersects(shape, swept).any()
            for zone, shape in near
        )


def _applies(zone: Zone, spans: Sequence[Span], heights_m: Span) -> bool:
    return zone.reaches(*heights_m) and any(zone.in_force(*span) for span in spans)
