"""Where drones hover round a site: on a triangular lattice, as near its centre as is free."""

from collections import defaultdict
from functools import cache

from scipy.spatial import KDTree

from cgrdqn.model.arrays import Floats
from cgrdqn.model.survey import Span
from cgrdqn.sorties.demand import Station
from cgrdqn.sorties.separation.tracks import APART_M, Spot
from cgrdqn.sorties.sky import STATION_RING_M

_PITCH_M = APART_M + 0.3
_CLEAR_M = APART_M + 0.2
_LATTICE = [_PITCH_M * (a + b * complex(0.5, 3**0.5 / 2)) for a in range(-5, 6) for b in range(-5, 6)]
_CELL_M = 100
_KEPT_FOR_FIRST = 2
"""The nearest spots are left to the site's first drone and its relief."""


class Spots:
    """The spots round each site, which keep clear of docks."""

    def __init__(self, places: Floats, docks: int) -> None:
        self._docks, self._sites = places[:docks], places[docks:]
        self._tree = KDTree(self._docks)
        self._around = cache(self._lattice)

    def of(self, station: Station) -> list[Spot]:
        """Return a station's spots, the best first."""
        spots = self._around(station.site)
        return spots[_KEPT_FOR_FIRST:] if station.number else spots

    def _lattice(self, site: int) -> list[Spot]:
        centre = complex(*self._sites[site])
        near = self._tree.query_ball_point(self._sites[site], STATION_RING_M + _CLEAR_M, return_sorted=True)
        docks = [complex(*self._docks[dock]) for dock in near]
        # A dock in the way takes a point of the lattice. Otherwise the centre lies between two.
        in_the_way = (dock for dock in docks if abs(dock - centre) < 1.5 * _PITCH_M)
        origin = next(in_the_way, centre + _PITCH_M / 2)
        spots = (origin + step for step in _LATTICE if abs(origin + step - centre) <= STATION_RING_M - 0.1)
        clear = (spot for spot in spots if all(abs(spot - dock) >= _CLEAR_M for dock in docks))
        return sorted(clear, key=lambda spot: round(abs(spot - centre), 2))


class Stays:
    """Which spots are taken, and when."""

    def __init__(self) -> None:
        self._cells: defaultdict[tuple[float, float], list[tuple[Spot, Span]]] = defaultdict(list)

    def take(self, spot: Spot, span: Span) -> None:
        corners = (spot + _CLEAR_M * corner for corner in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j))
        for cell in set(map(_cell, corners)):
            self._cells[cell].append((spot, span))

    def is_free(self, spot: Spot, span: Span) -> bool:
        return not any(
            since_s < span[1] and span[0] < until_s and abs(spot - other) < _CLEAR_M
            for other, (since_s, until_s) in self._cells[_cell(spot)]
        )


def _cell(spot: Spot) -> tuple[float, float]:
    return spot.real // _CELL_M, spot.imag // _CELL_M
