"""Sets aside what cannot be true, whatever other drones saw: overcrowded scans, and stray detections."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.model.geodesy import earth_centred
from cgrdqn.model.settings import MODALITIES
from cgrdqn.perception.fusion.scene import Scene
from cgrdqn.perception.scans import Scan

ScanFault = Literal["impossible_scan", "stray_detections", "phantom_vehicles", "missed_vehicles"]

_MOST_IN_A_SQUARE = {5: 15, 30: 130}
"""By a square's side in metres. Cars parked door to door put 2 and 82 in them; the rest allows for noise."""
NEVER_OVERCROWDED = min(_MOST_IN_A_SQUARE.values())
_METRES_A_DEGREE = 111_195
_REACH_SIGMAS = 4
"""The sensing model finds nothing beyond 3. The rest allows for an error in the drone's position."""
_ASTRAY_M = 20_000
"""A drone on its way to a site may see traffic that counts for none, but not this far from them all."""
_SCANS_AT_ONCE = 250
"""This bounds the memory used."""


def screen(scans: Sequence[Scan], scene: Scene) -> tuple[list[Scan], dict[str, ScanFault]]:
    """Return the scans without their stray detections, and the faulty drones, whose scans are left out."""
    kept: list[Scan] = []
    faults: dict[str, ScanFault] = {}
    for first in range(0, len(scans), _SCANS_AT_ONCE):
        some = scans[first : first + _SCANS_AT_ONCE]
        crowded = overcrowded([scan.detections.position for scan in some])
        faults |= {some[index].drone: "impossible_scan" for index in np.flatnonzero(crowded).tolist()}
        kept += _without_strays([scan for scan in some if scan.drone not in faults], scene, faults)
    return [scan for scan in kept if scan.drone not in faults], faults


def overcrowded(positions: Sequence[Floats]) -> Bools:
    """Return whether each set of (n, 2) positions, of 2 ** 15 at most, holds more than can stand there."""
    owner = np.repeat(np.arange(len(positions)), [len(each) for each in positions]).astype(np.int64)
    lat, lon = np.nan_to_num(np.concatenate([np.zeros((0, 2)), *positions])).clip(-180, 180).T
    # The sinusoidal projection keeps areas.
    north_m, east_m = _METRES_A_DEGREE * lat, _METRES_A_DEGREE * lon * np.cos(np.radians(lat))
    crowded = np.zeros(len(positions), np.bool_)
    for side_m, most in _MOST_IN_A_SQUARE.items():
        row, column = (np.floor(metres / side_m).astype(np.int64) + 2**23 for metres in (north_m, east_m))
        square = np.sort(owner << 48 | row << 24 | column)
        crowded[square[most:][square[most:] == square[:-most]] >> 48] = True
    return crowded


def _without_strays(scans: Sequence[Scan], scene: Scene, faults: dict[str, ScanFault]) -> list[Scan]:
    """Drop detections out of their drone's reach, or of every site's if it gave no position.

    A drone is added to `faults` if most of a scan is out of its own reach, or astray. A raw frame's
    detections are placed by its pose, so they are never out of reach.
    """
    size = np.array([len(scan.detections.position) for scan in scans], np.int64)
    owner, start = np.repeat(np.arange(len(scans)), size), np.cumsum(size) - size
    points_m = _points_m(np.concatenate([np.zeros((0, 2)), *(scan.detections.position for scan in scans)]))
    origin_m = _points_m(np.array([scan.origin or (0, 0) for scan in scans], np.float64).reshape(-1, 2))
    placed = np.array([scan.origin is not None for scan in scans], np.bool_)
    framed = np.array([scan.detections.footprint is not None for scan in scans], np.bool_)
    reach_m = _REACH_SIGMAS * scene.sigma_m[[MODALITIES.index(scan.modality) for scan in scans]][owner]

    stray = (placed & ~framed)[owner] & (np.linalg.norm(points_m - origin_m[owner], axis=1) > reach_m)
    wrong = stray | (placed & (_beyond_sites_m(origin_m, scene) > _ASTRAY_M))[owner]
    lost = np.flatnonzero((~placed & ~framed)[owner])
    beyond_m = _beyond_sites_m(points_m[lost], scene)
    stray[lost], wrong[lost] = beyond_m > reach_m[lost], beyond_m > _ASTRAY_M
    for index in np.flatnonzero(np.bincount(owner, wrong, len(scans)) > size / 2).tolist():
        faults[scans[index].drone] = "stray_detections"

    kept = list(scans)
    for index in np.unique(owner[stray]).tolist():
        found, near = scans[index].detections, ~stray[start[index] : start[index] + size[index]]
        velocity_m_s = None if found.velocity_m_s is None else found.velocity_m_s[near]
        found = replace(
            found, position=found.position[near], confidence=found.confidence[near], velocity_m_s=velocity_m_s
        )
        kept[index] = replace(scans[index], detections=found)
    return kept


def _points_m(position: Floats) -> Floats:
    return earth_centred(np.nan_to_num(position, posinf=0, neginf=0))


def _beyond_sites_m(points_m: Floats, scene: Scene) -> Floats:
    """Return (n,) a lower bound on each earth-centred point's distance from every site's rim."""
    widest_m = float(scene.site_radius_m.max())
    # The slack and the bound keep the search quick among sites that all but coincide.
    distance_m = scene.tree.query(points_m, eps=0.05, distance_upper_bound=2 * _ASTRAY_M + widest_m)[0]
    beyond_m: Floats = np.asarray(distance_m) / 1.05 - widest_m
    return beyond_m
