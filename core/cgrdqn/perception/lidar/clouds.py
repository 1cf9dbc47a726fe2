"""Point clouds as drones upload them: PCD or KITTI .bin, in metres forward, left and up from the sensor."""

import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cgrdqn.errors import InputError
from cgrdqn.perception.lidar.pcd import MAX_POINTS, checked_parts, is_pcd, read_pcd
from cgrdqn.protocol.uploads import MAX_FRAME_BYTES

Points = NDArray[np.float32]
"""(n, 3) metres."""

PCD, KITTI = "application/x-pcd", "application/x-kitti-bin"
MAX_RANGE_M = 10_000
_EXPECTED = "Send a PCD file or a KITTI .bin"
_KITTI_RECORD = "A KITTI .bin holds x, y, z and intensity as four little-endian float32 for each point"
_OTHER_FORMATS = {
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff\xe0": "a JPEG image",
    b"\xff\xd8\xff\xe1": "a JPEG image",
    b"\xff\xd8\xff\xdb": "a JPEG image",
    b"GIF8": "a GIF image",
    b"\x1f\x8b\x08\x00": "a gzip file",
    b"\x1f\x8b\x08\x08": "a gzip file",
    b"PK\x03\x04": "a zip file",
    b"LASF": "a LAS file",
    b"ply\n": "a PLY file",
    b"ply\r": "a PLY file",
    b"\x93NUMPY": "a NumPy file",
}
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def check_cloud(content: bytes, media_type: str | None) -> None:
    """Raise InputError for a plainly unusable cloud. This is cheap: nothing is parsed or unpacked."""
    label = (media_type or "").partition(";")[0].strip().lower()
    if label not in (PCD, KITTI, "", "application/octet-stream"):
        raise InputError(f"a cloud's media type is {PCD} or {KITTI}, not {label[:60]!r}")
    _check_size_and_kind(content)
    if is_pcd(content):
        if label == KITTI:
            raise InputError(f"this is a PCD file, but it was sent as {KITTI}. Send it as {PCD}")
        checked_parts(content)
    elif label == PCD:
        raise InputError(f"it was sent as {PCD}, but it does not start with a PCD header (LF or CRLF)")
    else:
        _kitti_points(content)


def read_cloud(content: bytes) -> Points:
    """Return (n, 3) forward, left and up. Rays that met nothing, stored as NaN or zeros, are left out."""
    _check_size_and_kind(content)
    points = read_pcd(content) if is_pcd(content) else _kitti_points(content)
    forward, left, up = np.abs(points.T)
    extent_m = np.maximum(np.maximum(forward, left), up)
    returned = np.isfinite(extent_m) & (extent_m > 0)
    if (extent_m[returned] > MAX_RANGE_M).any():
        raise InputError(
            f"the cloud has points over {MAX_RANGE_M:,} m away. "
            "They must be in metres from the sensor, not in millimetres or map coordinates"
        )
    return np.asarray(points[returned], np.float32)


def pcd_bytes(points: ArrayLike) -> bytes:
    """Return (n, 3) points as a binary PCD file."""
    table = np.asarray(points, "<f4")
    if table.ndim != 2 or table.shape[1] != 3:
        raise InputError(f"expected points of shape (n, 3), not {table.shape}")
    header = (
        "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
        f"WIDTH {len(table)}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(table)}\nDATA binary\n"
    )
    return header.encode() + table.tobytes()


def _check_size_and_kind(content: bytes) -> None:
    if not content:
        raise InputError(f"the cloud is empty. {_EXPECTED}")
    if len(content) > MAX_FRAME_BYTES:
        raise InputError(f"the cloud is larger than the limit of {MAX_FRAME_BYTES // 10**6} MB. Thin it")
    for start, kind in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise InputError(f"this is {kind}. {_EXPECTED}")


def _kitti_points(content: bytes) -> Points:
    """Return a KITTI .bin's points. It has no header, so it is recognised by plausible numbers."""
    if not _CONTROL_BYTE.search(content, 0, 4_096) or content.startswith((b"\xff\xfe#\0", b"\xfe\xff\0#")):
        raise InputError(f"this is text that does not start with a PCD header in ASCII. {_EXPECTED}")
    if len(content) % 16:
        raise InputError(
            f"truncated, or no cloud: {len(content):,} bytes is no multiple of 16. {_KITTI_RECORD}"
        )
    if len(content) // 16 > MAX_POINTS:
        raise InputError(f"the cloud has {len(content) // 16:,} points, and the limit is {MAX_POINTS:,}")
    records = np.frombuffer(content, "<f4").reshape(-1, 4)
    with np.errstate(invalid="ignore"):
        size = np.abs(records)
        measured = np.count_nonzero((size > 1e-4) & (size < MAX_RANGE_M))
        # Three or five numbers to a point would put negative coordinates among the intensities.
        is_wild = ((size > 65_535) & (size < np.inf)).any() or (records[:, 3] < 0).any()
        if is_wild or 2 * measured <= np.count_nonzero(size > 0):
            raise InputError(f"these bytes are not plausible points in metres. {_KITTI_RECORD}")
        return np.where(np.isnan(size), np.nan, records)[:, :3]  # No signalling NaN gets further.
