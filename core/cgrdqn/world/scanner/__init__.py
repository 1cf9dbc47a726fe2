"""A simulated drone's downward LiDAR."""

from random import Random

import numpy as np
from scipy.spatial import KDTree

from cgrdqn.model.arrays import Floats
from cgrdqn.model.geodesy import displace, pairs_within
from cgrdqn.perception.lidar.clouds import Points
from cgrdqn.perception.poses import to_north_east_up
from cgrdqn.protocol.uploads import Pose
from cgrdqn.world.scanner.rays import Beams, Shape, cast
from cgrdqn.world.scanner.shapes import CLUTTER, VEHICLES, draw_shape

FLIGHT_HEIGHT_M = 60.0
HALF_ANGLE_DEG = 60.0
"""From straight down, so it sees 104 m from FLIGHT_HEIGHT_M."""
RAYS = 41_000
"""Their returns make a PCD file of just under 500 kB."""


def drone_pose(lat: float, lon: float) -> Pose:
    return Pose(lat=lat, lon=lon, height_m=FLIGHT_HEIGHT_M, pitch_deg=-90)


def downward_beams(height_m: float, half_angle_deg: float = HALF_ANGLE_DEG, rays: int = RAYS) -> Beams:
    """Return a cone of rays, a little sparser towards its rim, where they also hit the vehicles' sides."""
    rim = np.tan(np.radians(half_angle_deg))
    out = np.linspace(0, rim, 200)  # On the ground, in heights.
    closeness = (1 + 0.7 * out) ** -0.5
    closeness *= np.sqrt(rays / np.trapezoid(2 * np.pi * out * closeness**2, out))
    rings_within = np.r_[0, np.cumsum(closeness[1:]) * out[1]]
    ring = np.interp(np.arange(0.5, rings_within[-1]), rings_within, out)
    counts = np.round(2 * np.pi * ring * np.interp(ring, out, closeness)).astype(np.int64)
    return Beams(height_m, np.arctan(ring) - np.pi / 2, counts, 1.1 * height_m * np.hypot(1, rim), jitter=0.3)


def scan(pose: Pose, vehicles: Floats, rng: np.random.Generator, clutter_per_ha: float = 25) -> Points:
    """Return a cloud, (m, 3) forward, left and up, of vehicles at (n, 2) positions among clutter.

    The rays go down however the pose turns the sensor's axes. Sizes, headings and clutter are drawn afresh
    for each scan. Vehicles under 2 m apart overlap, and then look like one object.
    """
    reach_m = pose.height_m * np.tan(np.radians(HALF_ANGLE_DEG))
    draws = Random(int(rng.integers(2**63)))
    placed_m = _offsets_m(pose, np.reshape(vehicles, (-1, 2)), reach_m + 5)
    shapes = _vehicles(placed_m, draws)

    count = rng.poisson(min(clutter_per_ha * np.pi * reach_m**2 / 10_000, 2_000))
    spots = reach_m * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
    room_m, _ = KDTree(placed_m).query(np.column_stack([spots.real, spots.imag]))
    for spot, free_m in zip(spots, np.asarray(room_m), strict=True):
        shape = draw_shape(CLUTTER, draws)
        if free_m > 5 + max(shape.length_m, shape.width_m) / 2:  # The road is kept clear.
            shapes.append(
                shape._replace(north_m=spot.real, east_m=spot.imag, heading_rad=draws.uniform(0, 7))
            )
    points, _ = cast(downward_beams(pose.height_m), shapes, rng)
    return (points @ to_north_east_up(pose)).astype(np.float32)


def _offsets_m(pose: Pose, positions: Floats, reach_m: float) -> Floats:
    """Return (k, 2) north and east of the sensor, for the positions in reach."""
    here = np.array([[pose.lat, pose.lon]])
    apart_deg = positions[pairs_within(positions, here, reach_m)[0]] - here
    steps_deg = displace(here.repeat(2, axis=0), np.eye(2)) - here
    offsets_m: Floats = ((apart_deg + 180) % 360 - 180) / ((np.diag(steps_deg) + 180) % 360 - 180)
    return offsets_m


def _vehicles(placed_m: Floats, draws: Random) -> list[Shape]:
    """Return a vehicle at each place. One with near neighbours is a car, turned to leave the most room."""
    if not len(placed_m):
        return []
    spots = placed_m @ [1, 1j]
    apart_m, neighbour = KDTree(placed_m).query(placed_m, k=range(2, 7), distance_upper_bound=15)
    headings = np.arange(12) * np.pi / 12 + draws.random()
    towards = np.r_[spots, 1e6 + 1e6j][neighbour] - spots[:, None]
    seen = towards[..., None] * np.exp(-1j * headings)
    gap_m = np.maximum(abs(seen.real) - 4.5, abs(seen.imag) - 1.8).min(axis=1)
    shapes = []
    for spot, nearest_m, gaps_m in zip(spots, np.asarray(apart_m)[:, 0], gap_m, strict=True):
        shape = draw_shape(VEHICLES if nearest_m > 15 else {"car": 1}, draws)
        heading = headings[gaps_m.argmax()] if nearest_m <= 15 else draws.uniform(0, 7)
        shapes.append(shape._replace(north_m=spot.real, east_m=spot.imag, heading_rad=heading))
    return shapes
