"""What imperfect drones would report of recorded tracks. Every figure in `Noise` is assumed.

Misses follow the sensing model and are independent, so nothing is ever hidden from all drones at once.
A vehicle is a point, whatever its length. Clocks are right, and no false detection is made twice.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.geodesy import displace, earth_centred, pairs_within
from cgrdqn.model.settings import MODALITIES
from cgrdqn.model.state import Sites
from cgrdqn.perception.fusion.scene import Scene
from cgrdqn.perception.scans import Detections, Scan
from cgrdqn.world.track_replay import TrackReplay
from cgrdqn.world.world import World

_TRUE_CONFIDENCE, _FALSE_CONFIDENCE = (5, 2), (2, 3)
"""Beta distributions over 0.25 to 1, with means of 0.79 and 0.55."""
_FALSE_WITHIN_M = 50
_VELOCITY_SPAN_S = 0.2


@dataclass(frozen=True)
class Noise:
    position_m: float = 1.0
    """Each detection's standard deviation, north and east."""
    pose_m: float = 0.5
    """The same for an error that all of a drone's detections in a slot share."""
    false_per_scan: float = 0.3
    """The mean number of false detections, spread evenly within 50 m of the drone."""
    spread_s: float = 0.0
    """Each drone scans at a moment drawn uniformly from a span this long."""
    velocity_m_s: float | None = 0.5
    """The standard deviation of reported velocities. None if there are none."""
    skill: float = 1.0
    """A sensor misses with chance (1 - q) ** skill. Above 1, it is better than its `strength` says."""


@dataclass(frozen=True)
class NoisyScan:
    scan: Scan
    vehicle: Ints
    """(n,) the id behind each detection, or -1 for a false one."""


def noisy_scans(
    world: World, levels: Ints, time_s: float, noise: Noise, rng: np.random.Generator
) -> list[NoisyScan]:
    """Return a scan from each sensor that is on in this slot, near `time_s` of the tracks. None is lost."""
    if world.track_replay is None:
        raise InputError("noisy scans need recorded vehicles: make the scenario with --tracks")
    state = world.true_state().with_drones(delivery=np.ones(len(levels)))
    active = np.flatnonzero(levels * world.on_station)
    below = replace(state, sites=Sites((), world.position[active], np.zeros(0), np.zeros(0))).coverage
    own = below.drone == active[below.site]
    # Drawn from the world, so that runs with different noise scan at the same moments.
    offsets = np.random.default_rng([world.seed, world.slot, 6]).uniform(-0.5, 0.5, len(levels)).tolist()
    scans = []
    for drone, strengths in zip(active.tolist(), below.at(levels)[own], strict=True):
        origin, at_s = world.position[[drone]], time_s + noise.spread_s * offsets[drone]
        ids, position, velocity_m_s = _moving(world.track_replay, at_s)
        _, near, distance_m = pairs_within(origin, position, 3 * float(state.sigma_m.max()))
        pose_error_m = rng.normal(0, noise.pose_m, 2)
        for modality in np.flatnonzero(world.placement.sensors[drone]).tolist():
            sigmas, strength = distance_m / state.sigma_m[modality], float(strengths[modality])
            quality = strength * np.exp(-(sigmas**2) / 2) * (sigmas <= 3)
            seen = near[rng.random(len(near)) >= (1 - quality) ** noise.skill]
            reported = _reported(origin, position[seen], velocity_m_s[seen], pose_error_m, noise, rng)
            name = world.placement.drone_ids[drone]
            scan = Scan(name, MODALITIES[modality], at_s, (origin[0, 0], origin[0, 1]), strength, reported)
            false = np.full(len(reported.position) - len(seen), -1)
            scans.append(NoisyScan(scan, np.append(ids[seen], false)))
    return scans


@lru_cache(maxsize=2_048)
def _moving(track_replay: TrackReplay, time_s: float) -> tuple[Ints, Floats, Floats]:
    """Return ids, (V, 2) positions and (V, 2) velocities. A vehicle about to leave the tracks has 0."""
    now, soon = track_replay.vehicles(time_s), track_replay.vehicles(time_s + _VELOCITY_SPAN_S)
    _, before, after = np.intersect1d(now.id, soon.id, return_indices=True)
    velocity_m_s = np.zeros((len(now.id), 2))
    maps = Scene(now.position, np.zeros(0), np.zeros(0), np.zeros(0))
    velocity_m_s[before] = maps.on_map(before, earth_centred(soon.position[after])) / _VELOCITY_SPAN_S
    return now.id, now.position, velocity_m_s


def _reported(
    origin: Floats,
    position: Floats,
    velocity_m_s: Floats,
    pose_error_m: Floats,
    noise: Noise,
    rng: np.random.Generator,
) -> Detections:
    """Return the true detections with their errors, and then the false ones, which stand still."""
    true, false = len(position), rng.poisson(noise.false_per_scan)
    ghost_m = _FALSE_WITHIN_M * np.sqrt(rng.random(false)) * np.exp(2j * np.pi * rng.random(false))
    error_m = pose_error_m + rng.normal(0, noise.position_m, (true, 2))
    position = displace(
        np.concatenate([position, origin.repeat(false, axis=0)]),
        np.concatenate([error_m, np.column_stack([ghost_m.real, ghost_m.imag])]),
    )
    confidence = 0.25 + 0.75 * np.append(
        rng.beta(*_TRUE_CONFIDENCE, true), rng.beta(*_FALSE_CONFIDENCE, false)
    )
    if noise.velocity_m_s is None:
        return Detections(position, confidence)
    velocity_m_s = np.concatenate([velocity_m_s, np.zeros((false, 2))])
    return Detections(position, confidence, rng.normal(velocity_m_s, noise.velocity_m_s))
