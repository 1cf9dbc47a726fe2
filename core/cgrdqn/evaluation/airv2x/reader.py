"""A scene folder of AirV2X-Perception, as its own loader reads one. No real scene has been tried.

Its world has x forward, y to the right and z up, in metres, and no place on Earth. Here x is north and y
is east of ORIGIN, and its angles then mean what a `Pose`'s do.
"""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from cgrdqn.errors import InputError, describe_invalid
from cgrdqn.evaluation.airv2x.plain_pickle import load_plain
from cgrdqn.model.arrays import Floats
from cgrdqn.model.geodesy import displace
from cgrdqn.perception.lidar.clouds import pcd_bytes, read_cloud
from cgrdqn.protocol.uploads import CameraPose, Pose

ORIGIN = 45.0, 0.0
ROAD_USERS = (1, 2, 3, 4, 5, 6)
_WORLD_M = 100_000
_GROUND_WITNESSES = 5


@dataclass(frozen=True)
class Drone:
    name: str
    position: Floats
    """Latitude and longitude."""
    image: Path
    camera_pose: CameraPose | None
    """None if the drone has no camera."""
    cloud: Path
    lidar_pose: Pose | None


@dataclass(frozen=True)
class Moment:
    drones: list[Drone]
    vehicles: Floats
    """(n, 2) latitude and longitude."""
    half_length_m: Floats


def moment_folders(scene: Path) -> list[Path]:
    if not scene.is_dir():
        raise InputError(f"{scene}: not a folder")
    if folders := _numbered(scene, "timestamp"):
        return folders
    raise InputError(f"{scene}: not an AirV2X scene, which holds folders such as timestamp_000000")


def read_moment(folder: Path, classes: Collection[int] = ROAD_USERS) -> Moment:
    """Return one timestamp's drones, and its objects of those classes. Ground sensors are left out."""
    bases_m, half_length_m = _objects(folder / "objects.pkl", classes)
    drones = (_drone(agent, bases_m) for agent in _numbered(folder, "agent"))
    return Moment([drone for drone in drones if drone], on_earth(bases_m[:, :2]), half_length_m)


def as_uploaded(cloud: bytes) -> bytes:
    """Return the cloud as a drone would upload it: with y to the left, where AirV2X has it to the right."""
    return pcd_bytes(read_cloud(cloud) * [1, -1, 1])


def on_earth(x_y_m: Floats) -> Floats:
    return displace(np.tile(ORIGIN, (len(x_y_m), 1)), x_y_m)


def _numbered(folder: Path, prefix: str) -> list[Path]:
    found = [path for path in folder.iterdir() if re.fullmatch(rf"{prefix}_\d+", path.name) and path.is_dir()]
    return sorted(found, key=lambda path: int(path.name.partition("_")[2]))


def _objects(path: Path, classes: Collection[int]) -> tuple[Floats, Floats]:
    """Return (n, 3) the ground under each object's middle, and (n,) half its length."""
    objects, rows = load_plain(path), []
    if not isinstance(objects, dict):
        raise InputError(f"{path}: expected a dictionary of objects by id")
    for key, entry in objects.items():
        with _naming(f"{path}: object {key!r:.40}"):
            if _numbers(_field(entry, "class"), (), "class").item() in classes:
                x, y, z, _, yaw_deg, _ = _vector(entry, "location", 6)
                offset_m, extent_m = _vector(entry, "center", 3), _vector(entry, "extent", 3)
                shift_m = complex(*offset_m[:2]) * np.exp(1j * np.radians(yaw_deg))
                rows.append([x + shift_m.real, y + shift_m.imag, z + offset_m[2] - extent_m[2], extent_m[0]])
    table = np.reshape(rows, (-1, 4))
    return table[:, :3], table[:, 3]


def _drone(folder: Path, bases_m: Floats) -> Drone | None:
    path = folder / "metadata.pkl"
    metadata = load_plain(path)
    with _naming(str(path)):
        kind = _field(metadata, "agent_type")
        if not isinstance(kind, str) or kind not in ("drone", "vehicle", "rsu"):
            raise InputError("agent_type: expected drone, vehicle or rsu")
        if kind != "drone":
            return None
        own = _vector(metadata, "odometry.ego_pos", 6)
        # A town's streets are not all at z = 0, and the scene does not give their height.
        nearest = np.argsort(np.hypot(*(bases_m[:, :2] - own[:2]).T))[:_GROUND_WITNESSES]
        own[2] -= np.median(bases_m[nearest, 2]) if len(nearest) else 0
        camera = lidar = None
        if "bev_camera" in metadata:
            where = _pose(own + _vector(metadata, "bev_camera.cords", 6))
            camera = CameraPose(**where, fov_deg=_fov_deg(metadata))
        if "lidar" in metadata:
            lidar = Pose(**_pose(own + _vector(metadata, "lidar.lidar_pose", 6)))
    position = on_earth(own[None, :2])[0]
    return Drone(folder.name, position, folder / "bev_camera.png", camera, folder / "lidar.pcd", lidar)


def _pose(six: Floats) -> dict[str, float]:
    lat, lon = on_earth(six[None, :2])[0].tolist()
    roll, yaw, pitch = ((six[3:] + 180) % 360 - 180).tolist()
    angles = {"roll_deg": roll, "yaw_deg": yaw, "pitch_deg": pitch}
    return {"lat": lat, "lon": lon, "height_m": float(six[2]), **angles}


def _fov_deg(metadata: Any) -> float:
    name = "bev_camera.intrinsic"
    matrix = _numbers(_field(metadata, name), (3, 3), name)
    focal_px, middle_px = matrix[0, 0], matrix[0, 2]
    if focal_px <= 0 or not math.isclose(focal_px, matrix[1, 1], rel_tol=0.01):
        raise InputError(f"{name}: expected the same positive focal length across and down")
    return math.degrees(2 * math.atan(middle_px / focal_px))


def _field(data: Any, name: str) -> Any:
    for key in name.split("."):
        if not isinstance(data, dict) or key not in data:
            raise InputError(f"{name}: missing")
        data = data[key]
    return data


def _vector(data: Any, name: str, length: int) -> Floats:
    return _numbers(_field(data, name), (length,), name)


def _numbers(value: Any, shape: tuple[int, ...], name: str) -> Floats:
    """Return `value` as an array, checking its shape first: NumPy would expand shared lists without end."""

    def fits(part: Any, rest: tuple[int, ...]) -> bool:
        if isinstance(part, np.ndarray):
            return part.shape == rest and fits(part.tolist(), rest)
        if rest:
            has_length = isinstance(part, list | tuple) and len(part) == rest[0]
            return has_length and all(fits(item, rest[1:]) for item in part)
        return isinstance(part, int | float) and abs(part) <= _WORLD_M

    if not fits(value, shape):
        count = " x ".join(map(str, shape)) + " numbers" if shape else "a number"
        raise InputError(f"{name}: expected {count} within {_WORLD_M:,} of 0")
    return np.array(value, float)


@contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except ValidationError as error:
        raise InputError(f"{source}: a sensor's pose: {describe_invalid(error.errors())}") from None
