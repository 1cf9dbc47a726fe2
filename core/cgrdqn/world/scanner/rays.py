"""Casts a LiDAR's rays at solids on level ground. Axes are north, east and up from below the sensor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Floats, Ints

GROUND = -1


class Solid(NamedTuple):
    """An upright box, which may narrow towards its top and have its corners rounded off."""

    ahead_m: float
    right_m: float
    """With `ahead_m`, the offset of its middle from the middle of its shape."""
    length_m: float
    width_m: float
    bottom_m: float
    top_m: float
    top_length: float = 1
    top_width: float = 1
    """With `top_length`, the top's size as a share of the bottom's."""
    squareness: float = 2
    """It is cut to this multiple of the ellipsoid inside the box: 1 is that ellipsoid, 1.74 the whole box."""
    clear: float = 0
    """The share of rays that pass through, as with glass and leaves."""
    rough_m: float = 0
    """The mean depth that a ray reaches below the surface."""


class Shape(NamedTuple):
    """A vehicle or a piece of clutter, built of solids."""

    kind: str
    length_m: float
    width_m: float
    solids: list[Solid]
    dark: float = 0
    """The share of the rays that hit it and never return."""
    north_m: float = 0
    east_m: float = 0
    heading_rad: float = 0


@dataclass(frozen=True)
class Beams:
    """R rings of rays about the vertical, each spread evenly over the azimuths from 0 to `sweep_rad`."""

    height_m: float
    elevation_rad: Floats
    """(R,) in ascending order."""
    rays: Ints
    """(R,) in each ring."""
    reach_m: float
    sweep_rad: float = 2 * np.pi
    jitter: float = 0
    """Random scatter of each ray, as a share (up to 1) of the spacing between rays."""
    noise_m: float = 0.02
    dropout: float = 0.02


def cast(beams: Beams, shapes: Sequence[Shape], rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Return (m, 3) points from the sensor, and (m,) the index of the shape that each hit, or GROUND."""
    ring, step = _runs(np.zeros(len(beams.rays), np.int64), beams.rays)
    shifts = beams.jitter * (rng.random((2, len(ring))) - 0.5)
    azimuth = ((step + 0.5 + shifts[0]) * beams.sweep_rad / beams.rays[ring]).astype(np.float32)
    elevation = beams.elevation_rad[ring] + shifts[1] * np.gradient(beams.elevation_rad)[ring]
    level, up = np.cos(elevation.astype(np.float32)), np.sin(elevation.astype(np.float32))
    direction = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), up])
    range_m = beams.height_m / np.maximum(-up, 1e-9).astype(np.float64)
    hit = np.full(len(ring), GROUND)

    if shapes:
        owner = np.repeat(np.arange(len(shapes)), [len(shape.solids) for shape in shapes])
        solids = _placed(shapes, owner)
        solid, ray = _pairs_in_view(beams, solids)
        met_m = _distances_m(solids, solid, direction.take(ray, axis=1), beams.height_m, rng)
        met = np.flatnonzero(met_m < range_m[ray])
        solid, ray, met_m = solid[met], ray[met], met_m[met]
        np.minimum.at(range_m, ray, met_m)
        first = met_m == range_m[ray]
        hit[ray[first]] = owner[solid[first]]

    dark = np.array([*(shape.dark for shape in shapes), 0])[hit]
    kept = np.flatnonzero(
        (range_m < beams.reach_m) & (rng.random(len(hit)) < (1 - dark) * (1 - beams.dropout))
    )
    range_m = range_m[kept] + rng.normal(0, beams.noise_m, len(kept))
    return (direction.take(kept, axis=1) * range_m).T, hit[kept]


def _runs(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Expand the ranges that have these starts and lengths. Return each number's range, and the number."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) + (starts + lengths - np.cumsum(lengths))[run]


def _placed(shapes: Sequence[Shape], owner: Ints) -> Floats:
    """Return (12, k) each solid's north, east and heading, then its own fields from `length_m` on."""
    ahead_m, right_m, *rest = np.array([solid for shape in shapes for solid in shape.solids]).T
    north_m, east_m, heading = np.array([(s.north_m, s.east_m, s.heading_rad) for s in shapes])[owner].T
    middle = north_m + 1j * east_m + (ahead_m + 1j * right_m) * np.exp(1j * heading)
    return np.stack([middle.real, middle.imag, heading, *rest])


def _pairs_in_view(beams: Beams, solids: Floats) -> tuple[Ints, Ints]:
    """Return the pairs of a solid and a ray that comes near its box. Only these need an exact test."""
    north_m, east_m, heading, length_m, width_m, bottom_m, top_m = solids[:7]
    middle, turn = north_m + 1j * east_m, np.exp(1j * heading)
    corners = middle + turn * (np.c_[[1, 1, -1, -1]] * length_m + np.c_[[1j, -1j, 1j, -1j]] * width_m) / 2
    own = middle / turn
    near_m = np.hypot(np.maximum(abs(own.real) - length_m / 2, 0), np.maximum(abs(own.imag) - width_m / 2, 0))
    spans_m = np.stack([near_m, abs(corners).max(0)])
    lowest = np.arctan2(bottom_m - beams.height_m, spans_m).min(0)
    highest = np.arctan2(top_m - beams.height_m, spans_m).max(0)
    slack = beams.jitter * np.gradient(beams.elevation_rad) / 2
    first = np.searchsorted(beams.elevation_rad + slack, lowest)
    last = np.searchsorted(beams.elevation_rad - slack, highest)
    solid, ring = _runs(first, np.maximum(last - first, 0))

    aside = np.angle(corners * middle.conj())
    left = np.angle(middle) + aside.min(0)
    across = np.where(near_m > 0, np.ptp(aside, axis=0), 2 * np.pi)
    rays, per_rad = beams.rays[ring], beams.rays[ring] / beams.sweep_rad
    start = np.floor(left[solid] * per_rad).astype(np.int64)
    stop = np.floor((left + across)[solid] * per_rad).astype(np.int64) + 1
    if beams.sweep_rad < np.pi:  # Nothing in so narrow a view wraps round.
        start, stop = np.clip(start, 0, rays), np.clip(stop, 0, rays)
    run, step = _runs(start, np.minimum(stop - start, rays))
    return solid[run], (np.cumsum(beams.rays) - beams.rays)[ring][run] + step % rays[run]


def _distances_m(
    solids: Floats, solid: Ints, direction: Floats, height_m: float, rng: np.random.Generator
) -> Floats:
    """Return (P,) the distance along each of the (3, P) rays to its solid; infinite for a miss."""
    north_m, east_m, heading, length_m, width_m, bottom_m, top_m = solids[:7]
    cos, sin, half_m = np.cos(heading), np.sin(heading), np.stack([length_m, width_m, top_m - bottom_m]) / 2
    sensor_m = [
        -north_m * cos - east_m * sin,
        north_m * sin - east_m * cos,
        height_m - (top_m + bottom_m) / 2,
    ]
    cos, sin = cos[solid], sin[solid]
    north, east, up = direction
    # In each solid's own axes, scaled so that its box reaches from -1 to 1.
    origin = (sensor_m / half_m).take(solid, axis=1)
    way = np.stack([north * cos + east * sin, east * cos - north * sin, up]) / half_m.take(solid, axis=1)
    top_length, top_width, squareness, clear, rough_m = solids[7:].take(solid, axis=1)

    speed = (way * way).sum(0)
    nearest = -(origin * way).sum(0) / speed
    half_chord = np.sqrt(np.maximum(nearest**2 - ((origin * origin).sum(0) - squareness**2) / speed, 0))
    enter, leave = np.maximum(nearest - half_chord, 0), nearest + half_chord
    faces = [(side * way[2], 1 - side * origin[2]) for side in (1, -1)]
    for axis, top in enumerate((top_length, top_width)):
        lean = (1 - top) / 2
        rise, room = lean * way[2], 1 - lean - lean * origin[2]
        faces += [(rise + side * way[axis], room - side * origin[axis]) for side in (1, -1)]
    with np.errstate(divide="ignore", invalid="ignore"):
        for outwards, gap in faces:
            crossing = gap / outwards
            enter = np.fmax(enter, np.where(outwards < 0, crossing, 0))
            leave = np.fmin(leave, np.where(outwards >= 0, crossing, np.inf))
    enter = enter + rough_m * rng.standard_exponential(len(solid))
    return np.where((enter < leave) & (enter > 0) & (rng.random(len(solid)) >= clear), enter, np.inf)
