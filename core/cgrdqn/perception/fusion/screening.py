"""Sets aside what cannot be true, whatever other drones saw: overcrowded scans, and stray detections."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.geodesy import earth_centred
from cgrdqn.model.settings import MODALITIES
from cgrdqn.model.vehicles import VEHICLE_CLASSES
from cgrdqn.perception.fusion.scene import Scene
from cgrdqn.perception.scans import Detections, Scan

ScanFault = Literal["impossible_scan", "stray_detections", "phantom_vehicles", "missed_vehicles"]

_MOST_IN_A_SQUARE = {5: 15, 30: 130}
"""By a square's side in metres. Cars parked door to door put 2 and 82 in them; the rest allows for noise."""
_TWO_WHEELERS_A_CAR = {5: 2, 30: 4}
"""By the same sides. Packed at a signal, they number 12 and 450."""
_TWO_WHEELERS = [VEHICLE_CLASSES.index(name) for name in ("motorcycle", "bicycle")]
_TOUCHING_M, _MOST_TOUCHING = 0.5, 0.05
"""Real ones cannot stand this close. A tenth of a crowd of phantoms do, or more, as they fall at random."""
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
        crowded = compress(some, _overcrowded([scan.detections.position for scan in some]))
        faults |= {
            scan.drone: "impossible_scan" for scan in crowded if not _is_of_two_wheelers(scan.detections)
        }
        kept += _without_strays([scan for scan in some if scan.drone not in faults], scene, faults)
    return [scan for scan in kept if scan.drone not in faults], faults


def _overcrowded(positions: Sequence[Floats]) -> Bools:
    """Return whether each set of (n, 2) positions, of 2 ** 15 at most, holds more cars than can fit."""
    owner = np.repeat(np.arange(len(positions)), [len(each) for each in positions]).astype(np.int64)
    position = np.concatenate([np.zeros((0, 2)), *positions])
    crowded = np.zeros(len(positions), np.bool_)
    for side_m, most in _MOST_IN_A_SQUARE.items():
        square = np.sort(owner << 48 | _squares(position, side_m))
        crowded[square[most:][square[most:] == square[:-most]] >> 48] = True
    return crowded


def _is_of_two_wheelers(found: Detections) -> bool:
    """Return whether a crowd too dense for cars has room after all, as enough of it is on two wheels."""
    if found.vehicle_class is None:
        return False
    is_small = np.isin(found.vehicle_class, _TWO_WHEELERS)
    for side_m, most in _MOST_IN_A_SQUARE.items():
        square = np.unique(_squares(found.position, side_m), return_inverse=True)[1]
        if np.bincount(square, np.where(is_small, 1 / _TWO_WHEELERS_A_CAR[side_m], 1)).max() > most:
            return False
    points_m = _points_m(found.position)
    nearest_m = np.asarray(KDTree(points_m).query(points_m[is_small], k=2)[0])[:, 1]
    return bool(np.mean(nearest_m < _TOUCHING_M) <= _MOST_TOUCHING)


def _squares(position: Floats, side_m: int) -> Ints:
    """Return a 48-bit number for the square that each position lies in."""
    lat, lon = np.nan_to_num(position).clip(-180, 180).T
    # The sinusoidal projection keeps areas.
    north_m, east_m = _METRES_A_DEGREE * lat, _METRES_A_DEGREE * lon * np.cos(np.radians(lat))
    row, column = (np.floor(metres / side_m).astype(np.int64) + 2**23 for metres in (north_m, east_m))
    square: Ints = row << 24 | column
    return square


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
        near = ~stray[start[index] : start[index] + size[index]]
        kept[index] = replace(scans[index], detections=scans[index].detections.only(near))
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
