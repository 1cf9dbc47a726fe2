"""Raw frames for simulated drones to upload: ray-cast point clouds, and pictures from a folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cgrdqn.errors import InputError, naming
from cgrdqn.files import read_bytes
from cgrdqn.model.arrays import Floats
from cgrdqn.model.settings import Modality
from cgrdqn.perception.camera.images import check_image
from cgrdqn.perception.lidar.clouds import pcd_bytes
from cgrdqn.protocol.uploads import MAX_FRAME_BYTES, CameraPose, Pose
from cgrdqn.world.scanner import FLIGHT_HEIGHT_M, drone_pose, scan

_FOV_DEG = 110
_PICTURES = (".jpg", ".jpeg", ".png")


@dataclass(frozen=True)
class RawFrames:
    """Which sensors upload raw frames. The others upload detections."""

    clouds: bool = False
    folder: Path | None = None

    def __post_init__(self) -> None:
        if self.folder and not self._pictures:
            raise InputError(f"{self.folder}: it holds no JPEG or PNG file")

    @property
    def modalities(self) -> list[Modality]:
        raw: dict[Modality, object] = {"rgb": self.folder, "lidar": self.clouds}
        return [modality for modality, is_raw in raw.items() if is_raw]

    def frame(
        self, modality: Modality, place: Floats, vehicles: Floats, seed: list[int]
    ) -> tuple[bytes, Pose]:
        """Return a cloud of the world's vehicles, or a random picture from the folder, with its pose."""
        rng, (lat, lon) = np.random.default_rng(seed), place.tolist()
        if modality == "lidar":
            pose = drone_pose(lat, lon)
            return pcd_bytes(scan(pose, vehicles, rng)), pose
        path = self._pictures[rng.integers(len(self._pictures))]
        content = read_bytes(path, MAX_FRAME_BYTES)
        with naming(path):
            check_image(content, None)
        return content, CameraPose(lat=lat, lon=lon, height_m=FLIGHT_HEIGHT_M, fov_deg=_FOV_DEG)

    @cached_property
    def _pictures(self) -> list[Path]:
        assert self.folder
        return sorted(path for path in self.folder.iterdir() if path.suffix.lower() in _PICTURES)
