"""Random streets with ground truth, scanned from the air or from the road. PointNet learns from these."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from random import Random
from typing import Literal, NamedTuple

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.world.scanner import downward_beams
from cgrdqn.world.scanner.rays import GROUND, Beams, Shape, cast
from cgrdqn.world.scanner.shapes import CLUTTER, VEHICLES, draw_shape

View = Literal["air", "road"]


@dataclass(frozen=True)
class StreetScan:
    """m returns and V vehicles, in metres north, east and up from the sensor."""

    height_m: float
    points: Floats
    """(m, 3)"""
    vehicle: Ints
    """(m,) the vehicle that each return came from, or -1."""
    boxes: Floats
    """(V, 5) north, east, length, width and heading in radians."""


class _Strip(NamedTuple):
    """A band of ground along the street, and what stands in it one after another."""

    kinds: Mapping[str, float]
    width_m: float
    least_gap_m: float
    usual_gap_m: tuple[float, float]
    turn_rad: float = 0
    wobble_rad: float = 0.04


_LANE = _Strip(VEHICLES, 3.3, 1.2, (2, 45))
_PARKED = _Strip({"car": 85, "van": 12, "skip": 3}, 2.5, 0.6, (0.5, 14))
_BAYS = _Strip({"car": 88, "van": 12}, 6, 0.6, (0.5, 12), turn_rad=np.pi / 2)
_PAVEMENT = _Strip(CLUTTER, 3.2, 0.1, (1, 10), wobble_rad=0.1)
_BORDER = _Strip({"hedge": 3, "wall": 4, "bush": 3, "tree": 2}, 1.8, 0, (0.2, 6))
_YARD = _Strip(CLUTTER | {"car": 22, "van": 4, "truck": 2, "bus": 1}, 9, 0.4, (1, 14), wobble_rad=3)
_OPEN = _YARD._replace(least_gap_m=0, usual_gap_m=(8, 30))
_HOUSES = _Strip({"building": 3, "tree": 1}, 12, 0, (1, 14))
_BESIDE = ((_PARKED, 0.55), (_PAVEMENT, 0.85), (_BAYS, 0.2), (_BORDER, 0.6), (_YARD, 0.7), (_HOUSES, 0.55))


def draw_scene(view: View, rng: np.random.Generator) -> StreetScan:
    draws = Random(int(rng.integers(2**63)))
    beams, reach_m = _from_the_air(draws) if view == "air" else _from_the_road(draws)
    beams = replace(beams, noise_m=draws.uniform(0.01, 0.05), dropout=0.2 * draws.random() ** 2)
    shapes = _town(beams, reach_m, draws)
    points, hit = cast(beams, shapes, rng)

    astray = rng.random(len(points)) < 0.001 * draws.random()  # Dust and rain fall short; echoes run long.
    points[astray] *= rng.uniform(0.3, 1.15, (astray.sum(), 1))
    hit[astray] = GROUND
    wave = rng.normal(0, 0.05, 2)
    slope_m = points[:, :2] @ rng.normal(0, 0.025, 2)
    points[:, 2] += slope_m + draws.uniform(0, 0.4) * np.sin(points[:, :2] @ wave)

    is_vehicle = np.array([*(shape.kind in VEHICLES for shape in shapes), False])
    boxes = [
        (s.north_m, s.east_m, s.length_m, s.width_m, s.heading_rad) for s in shapes if s.kind in VEHICLES
    ]
    vehicle = np.where(is_vehicle, np.cumsum(is_vehicle) - 1, -1)[hit]
    return StreetScan(beams.height_m, points, vehicle, np.reshape(boxes, (-1, 5)))


def _from_the_air(draws: Random) -> tuple[Beams, float]:
    """Return a drone's beams and their reach. A third of the cone has every angle of view at less cost."""
    height_m, per_m2 = draws.uniform(30, 110), 1.1 * 20 ** (draws.random() ** 2.5)
    reach_m = min(height_m * draws.uniform(0.9, 1.9), 110, 170 / per_m2**0.5)
    half_angle_deg = np.degrees(np.arctan2(reach_m, height_m))
    beams = downward_beams(height_m, half_angle_deg, int(per_m2 * np.pi * reach_m**2))
    wedge = replace(beams, rays=beams.rays // 3 + 1, sweep_rad=2 * np.pi / 3, jitter=draws.random())
    return wedge, reach_m


def _from_the_road(draws: Random) -> tuple[Beams, float]:
    """Return beams and their reach: a quarter turn of a spinning sensor on a car or, at times, a mast."""
    height_m = draws.uniform(1.5, 2.2) if draws.random() < 0.85 else draws.uniform(2.5, 7)
    rings, rays = draws.choice([32, 48, 64, 64, 80]), draws.randint(250, 520)
    elevation_rad = np.radians(np.linspace(draws.uniform(-26, -16), draws.uniform(1.5, 5), rings))
    return Beams(height_m, elevation_rad, np.full(rings, rays), 85, np.pi / 2, 0.2 * draws.random()), 70


def _strips(reach_m: float, draws: Random) -> list[_Strip]:
    """Return the strips from the middle of a street outwards, over the blocks beside it."""
    strips: list[_Strip] = []
    while sum(strip.width_m for strip in strips) < reach_m:
        strips += [_LANE] * draws.choice([0, 1, 1, 2, 3] if not strips else [0, 1, 2])
        strips += [strip for strip, chance in _BESIDE if draws.random() < chance]
    return strips


def _town(beams: Beams, reach_m: float, draws: Random) -> list[Shape]:
    """Return the shapes in the sensor's view, with a street through the middle."""
    is_low = beams.height_m < 10
    bearing = (
        draws.gauss(beams.sweep_rad / 2, 0.3) if is_low and draws.random() < 0.7 else draws.uniform(0, 7)
    )
    turn, view = np.exp(1j * bearing), np.exp(-0.5j * beams.sweep_rad)
    is_open = not is_low and draws.random() < 0.3  # Or PointNet would learn that vehicles stand in rows.
    rows = [(0.0, _LANE)]
    for side in (1, -1):
        edge_m = _LANE.width_m / 2
        wide_m = min(reach_m, 40) if is_low else reach_m
        for strip in [_OPEN] * int(wide_m / _OPEN.width_m) if is_open else _strips(wide_m, draws):
            rows.append((side * (edge_m + strip.width_m / 2), strip))
            edge_m += strip.width_m

    shapes = []
    for across_m, strip in rows:
        along_m = np.arange(-reach_m, reach_m, 2.0)
        spots = (along_m + 1j * across_m) * turn
        seen = (abs(spots) < reach_m) & (abs(np.angle(spots * view)) < beams.sweep_rad / 2 + 0.05)
        if not seen.any():
            continue
        at_m, end_m = float(along_m[seen][0]), float(along_m[seen][-1])
        usual_gap_m = draws.uniform(*strip.usual_gap_m)
        while (at_m := at_m + strip.least_gap_m + draws.expovariate(1 / usual_gap_m)) < end_m:
            shape = draw_shape(strip.kinds, draws)
            heading = strip.turn_rad + draws.gauss(0, strip.wobble_rad) + draws.choice([0, np.pi])
            taken_m = abs(shape.length_m * np.cos(heading)) + abs(shape.width_m * np.sin(heading))
            spot = complex(at_m + taken_m / 2, across_m + draws.gauss(0, 0.15)) * turn
            at_m += taken_m
            if not is_low or abs(spot) > 2.5 + shape.length_m / 2:
                shapes.append(
                    shape._replace(north_m=spot.real, east_m=spot.imag, heading_rad=bearing + heading)
                )
    return shapes
