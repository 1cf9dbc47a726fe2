"""A site's legs on its plane, with the names of their directions and of the turns between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
from scipy.optimize import linear_sum_assignment

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.plane import Points, on_plane, towards, unit
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import Direction, Turn

_COMPASS: tuple[Direction, ...] = get_args(Direction)
_DIAGONAL_COST_DEG = 60
"""A diagonal name is as bad as a cardinal one that is this far out."""
_THROUGH_DEG, _CROSSROADS_THROUGH_DEG = 45, 60
_TIE_DEG = 10
_PULL_TO_SITE = 0.05


@dataclass(frozen=True)
class Layout:
    """L legs, each a line through `point` that leads `outward`."""

    point: Points
    outward: Points

    @cached_property
    def centre(self) -> complex:
        """Where the legs meet, by least squares. Along a plain road it stays level with the site."""
        across = np.column_stack([-self.outward.imag, self.outward.real])
        offset_m = (self.point * self.outward.conj()).imag
        east, north = np.linalg.solve(across.T @ across + _PULL_TO_SITE * np.eye(2), across.T @ offset_m)
        return complex(east, north)

    @cached_property
    def inner(self) -> Points:
        """Each leg's point that is nearest the centre."""
        return self.point - ((self.point - self.centre) * self.outward.conj()).real * self.outward

    @property
    def is_plain_road(self) -> bool:
        return np.array_equal(self._opposite, [1, 0])

    def on_legs(self, points: Points) -> tuple[Floats, Floats]:
        """Return (n, L) how far out from the centre each point is along each leg, and how far to its side."""
        along_m = ((points[:, None] - self.centre) * self.outward.conj()).real
        return along_m, np.abs(((points[:, None] - self.point) * self.outward.conj()).imag)

    @cached_property
    def directions(self) -> list[tuple[Direction, Direction]]:
        """The direction of travel on arriving by each leg, and on leaving by it."""
        # Both legs of a road are named from its axis, so that one at 45 degrees is not NB and EB.
        axis = unit(self.outward - np.where(self._opposite >= 0, self.outward[self._opposite], 0))
        compass = np.array([towards(45 * step + 1e-3) for step in range(8)])
        cost = np.angle(axis[:, None] / compass, deg=True) ** 2 + np.arange(8) % 2 * _DIAGONAL_COST_DEG**2
        cost[self._opposite >= 0] *= 2  # A road that goes straight through has the first claim.
        return [(_COMPASS[(step + 4) % 8], _COMPASS[step]) for step in linear_sum_assignment(cost)[1]]

    def turn(self, entry: int, exit: int) -> Turn:
        if entry == exit:
            return "u-turn"
        if self._opposite[entry] == exit:
            return "through"
        return "left" if self._leftward_deg[entry, exit] > 0 else "right"

    @cached_property
    def _leftward_deg(self) -> Floats:
        """(L, L) the angle turned from each leg into each other."""
        return np.angle(-self.outward * self.outward[:, None].conj(), deg=True)

    @cached_property
    def _opposite(self) -> Ints:
        """(L,) the leg straight on from each, or -1. Each must clearly be the other's straightest."""
        bend_deg, legs = np.abs(self._leftward_deg), np.arange(len(self.outward))
        if len(legs) < 2:
            return np.full(len(legs), -1)
        straightest, (least_deg, next_deg) = bend_deg.argmin(axis=1), np.sort(bend_deg, axis=1).T[:2]
        most_deg = _CROSSROADS_THROUGH_DEG if len(legs) == 4 else _THROUGH_DEG
        clear = (least_deg <= most_deg) & (next_deg - least_deg >= np.minimum(_TIE_DEG, least_deg))
        return np.where(clear & clear[straightest] & (straightest[straightest] == legs), straightest, -1)


def layout_of(site: WatchedSite) -> Layout:
    point = on_plane(site, np.array([(leg.lat, leg.lon) for leg in site.legs]).reshape(-1, 2))
    outward = [
        np.exp(1j * np.angle(at)) if leg.bearing_deg is None else towards(leg.bearing_deg)
        for leg, at in zip(site.legs, point, strict=True)
    ]
    return Layout(point, np.array(outward, complex))


def directions(site: WatchedSite) -> list[tuple[Direction, Direction]]:
    """Return (approach, exit) for each leg: the direction of travel on arriving by it, and on leaving."""
    return layout_of(site).directions
