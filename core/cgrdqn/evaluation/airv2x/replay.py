"""Replays an AirV2X scene through the workers' detectors and the service's fusion, and scores the result."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from cgrdqn.errors import InputError
from cgrdqn.evaluation.airv2x.reader import Drone, Moment, as_uploaded
from cgrdqn.evaluation.matching import Score, score
from cgrdqn.files import read_bytes
from cgrdqn.model.arrays import Ints
from cgrdqn.model.geodesy import earth_centred
from cgrdqn.model.settings import MODALITIES, Confidence, Modality, Sensing
from cgrdqn.model.state import omega_of
from cgrdqn.model.weather import as_array
from cgrdqn.perception.camera import Camera
from cgrdqn.perception.camera.images import MAX_IMAGE_BYTES
from cgrdqn.perception.fusion import Scene, fuse, merged_vehicles
from cgrdqn.perception.lidar import Lidar
from cgrdqn.perception.scans import Detections, Scan

MATCH_M = 2.0
"""A detection matches an object if it is this near its middle, or within half its length."""


@dataclass
class SensorScore:
    """Detection and counting scores, summed over moments, for one modality or for both fused."""

    detection: Score = field(default_factory=Score)
    sites: int = 0
    """One under each drone at each moment."""
    sites_known: int = 0
    """Those seen well enough for a figure. The rest of the fields are of these alone."""
    true_count: int = 0
    count: float = 0
    absolute_error: float = 0

    @property
    def count_error(self) -> float | None:
        return self.absolute_error / self.true_count if self.true_count else None


class SceneScorer:
    def __init__(self, camera: Camera | None, lidar: Lidar, radius_m: float, confidence: Confidence) -> None:
        self._camera, self._lidar, self._radius_m, self._confidence = camera, lidar, radius_m, confidence
        self.frames = dict.fromkeys(MODALITIES, 0)
        self.set_aside: list[str] = []
        """The frames that could not be processed, each with its cause."""
        self._totals = {name: SensorScore() for name in (*MODALITIES, "fused")}

    def add(self, moment: Moment) -> None:
        if not moment.drones:
            return
        scans = [scan for drone in moment.drones for scan in self._scans(drone)]
        sensing, confidence = Sensing(), as_array(self._confidence)
        scene = Scene(
            np.array([drone.position for drone in moment.drones]),
            np.full(len(moment.drones), self._radius_m),
            np.array([sensing.sigma_rgb_m, sensing.sigma_lidar_m]),
            omega_of(confidence, sensing),
        )
        site_of = scene.site_of(earth_centred(moment.vehicles))
        for name, total in self._totals.items():
            used = [scan for scan in scans if name in ("fused", scan.modality)]
            _count(total, used, scene, moment, site_of)

    def results(self) -> dict[str, SensorScore]:
        """Return the score of each modality that had a frame, and "fused" if both had."""
        used: list[str] = [modality for modality in MODALITIES if self.frames[modality]]
        return {name: self._totals[name] for name in used + ["fused"] * (len(used) > 1)}

    def _scans(self, drone: Drone) -> Iterator[Scan]:
        frames: list[tuple[Modality, Path, Callable[[bytes], Detections]]] = []
        if self._camera and drone.camera_pose:
            frames.append(("rgb", drone.image, partial(self._camera.find, pose=drone.camera_pose)))
        if pose := drone.lidar_pose:
            frames.append(("lidar", drone.cloud, lambda cloud: self._lidar.find(as_uploaded(cloud), pose)))
        for modality, path, find in frames:
            try:
                detections = find(read_bytes(path, MAX_IMAGE_BYTES))
            except InputError as error:
                self.set_aside.append(f"{path}: {str(error).removeprefix(f'{path}: ')}")
                continue
            self.frames[modality] += 1
            origin = float(drone.position[0]), float(drone.position[1])
            yield Scan(drone.name, modality, 0, origin, getattr(self._confidence, modality), detections)


def _count(total: SensorScore, scans: list[Scan], scene: Scene, moment: Moment, site_of: Ints) -> None:
    """Add one moment to `total`. `site_of` (n,) is the site that each of its vehicles is in, or -1."""
    apart_m = cdist(earth_centred(merged_vehicles(scans, scene).position), earth_centred(moment.vehicles))
    close = apart_m <= np.maximum(MATCH_M, moment.half_length_m)
    inside = score(close[:, site_of >= 0])
    # A detection just within a site's rim, of a vehicle just beyond it, is neither right nor wrong.
    beyond = score(close).matched - inside.matched
    total.detection += Score(inside.matched, inside.detected - beyond, inside.present)
    total.sites += scene.tree.n
    for figure in fuse(scans, scene):
        truth = int(np.count_nonzero(site_of == figure.site))
        total.sites_known += 1
        total.true_count += truth
        total.count += figure.vehicles
        total.absolute_error += abs(figure.vehicles - truth)
