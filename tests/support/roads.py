"""Vehicles that drive along straight legs, and what drones and files hold of them."""

from dataclasses import dataclass

import numpy as np

from cgrdqn.counting.watches import TimedWatch
from cgrdqn.model.plane import on_earth, towards
from cgrdqn.model.site import Leg, WatchedSite
from cgrdqn.protocol.counting.tracks import Track, Watch

BARE = WatchedSite(id="square", lat=52.5, lon=13.4)
NORTH, EAST, SOUTH, WEST = 0, 90, 180, 270


def site_with(*bearings):
    places = on_earth(BARE, np.array([40 * towards(bearing) for bearing in bearings])).tolist()
    return BARE.model_copy(update={"legs": tuple(Leg(lat=lat, lon=lon) for lat, lon in places)})


CROSSROADS = site_with(NORTH, EAST, SOUTH, WEST)


@dataclass(frozen=True)
class Drive:
    """It goes from corner to corner at a steady speed."""

    corners: np.ndarray
    times_s: np.ndarray
    kind: str = "car"

    def at(self, times_s):
        return np.interp(times_s, self.times_s, self.corners)

    def between(self, since_s, until_s):
        inside = self.times_s[(self.times_s > since_s) & (self.times_s < until_s)]
        times_s = np.array([max(since_s, self.times_s[0]), *inside, min(until_s, self.times_s[-1])])
        return Drive(self.at(times_s), times_s, self.kind)


def drive(came, went, at_s, *, kind="car", lane_m=2, ring_m=0, wait_s=0, wait_m=12, speed_m_s=10):
    """Return a drive that is halfway at `at_s`, after any wait. A negative lane is on the left."""
    inward, outward = towards(came), towards(went)
    arrives = [(out_m + ring_m + 1j * lane_m) * inward for out_m in (100, wait_m, wait_m, 6)]
    leaves = [(out_m + ring_m - 1j * lane_m) * outward for out_m in (6, 100)]
    way = np.sign(lane_m)
    arc = np.arange(15, (way * (came - went)) % 360 or 360, 15) if ring_m else []
    corners = np.array([*arrives, *(ring_m * towards(came - way * step) for step in arc), *leaves])
    times_s = np.append(0, np.cumsum(np.abs(np.diff(corners)))) / speed_m_s
    times_s += at_s - times_s[-1] / 2
    times_s[:2] -= wait_s
    return Drive(corners, times_s, kind)


def watches(
    drives, since_s, until_s, *, source="kite", step_s=0.5, noise_m=0, off_by=0j, reach_m=110, seed=0
):
    """Return one drone's watches, of two seconds each."""
    rng, found = np.random.default_rng(seed), []
    footprint = on_earth(BARE, reach_m * np.exp(2j * np.pi * np.arange(12) / 12)).tolist()
    for start_s in range(since_s, until_s, 2):
        tracks = []
        for number, each in enumerate(drives):
            offsets_s = np.arange(0, 2, step_s)
            offsets_s = offsets_s[
                (start_s + offsets_s >= each.times_s[0]) & (start_s + offsets_s <= each.times_s[-1])
            ]
            if len(offsets_s):
                at = (
                    each.at(start_s + offsets_s)
                    + off_by
                    + rng.normal(0, noise_m, (len(offsets_s), 2)) @ [1, 1j]
                )
                points = np.column_stack([offsets_s, on_earth(BARE, at)]).tolist()
                tracks.append(Track(id=number, vehicle_class=each.kind, points=points))
        found.append(TimedWatch(source, start_s, Watch(duration_s=2, footprint=footprint, tracks=tracks)))
    return found


def fcd(drives, until_s):
    """Return SUMO's floating car data, in metres from the site."""
    steps = []
    for time_s in range(until_s):
        present = [
            (n, d, d.at(time_s)) for n, d in enumerate(drives) if d.times_s[0] <= time_s <= d.times_s[-1]
        ]
        rows = (
            f'<vehicle id="{n}" x="{at.real:.2f}" y="{at.imag:.2f}" type="{d.kind}"/>' for n, d, at in present
        )
        steps.append(f'<timestep time="{time_s}">{"".join(rows)}</timestep>')
    return f"<fcd-export>{''.join(steps)}</fcd-export>"
