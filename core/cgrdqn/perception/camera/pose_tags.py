"""The pose that a drone's camera wrote into a still: DJI's XMP tags, and EXIF's position and focal length."""

import math
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from typing import Any

from PIL import ExifTags
from PIL.JpegImagePlugin import JpegImageFile

from cgrdqn.perception.camera.images import DECODER_ERRORS

_DJI_TAG = re.compile(rb"""drone-dji:(\w{1,40})\s*+(?:=\s*+["']|>)\s*+([-+]?\d{1,9}(?:\.\d+)?)\s*+["'<]""")
"""DJI writes attributes, and editors may save them again as elements."""
_FIELDS = {
    b"gpslatitude": "lat",
    b"latitude": "lat",
    b"gpslongitude": "lon",
    b"gpslongtitude": "lon",  # As many of DJI's cameras spell it.
    b"longitude": "lon",
    b"relativealtitude": "height_m",
    b"gimbalyawdegree": "yaw_deg",
    b"gimbalpitchdegree": "pitch_deg",
    b"gimbalrolldegree": "roll_deg",
}


def tagged_pose(content: bytes, upright_px: tuple[int, int]) -> dict[str, float]:
    """Return the fields of a CameraPose that a DJI still states. Its height is above the take-off point."""
    pose: dict[str, float] = {}
    with suppress(*DECODER_ERRORS, KeyError, ZeroDivisionError), warnings.catch_warnings(action="ignore"):
        image = JpegImageFile(BytesIO(content))
        tags = _DJI_TAG.findall(image.info.get("xmp", b""))
        pose = {_FIELDS[name.lower()]: float(value) for name, value in tags if name.lower() in _FIELDS}
        if pose:
            exif = image.getexif()
            pose |= _field_of_view(exif.get_ifd(ExifTags.IFD.Exif), upright_px)
            pose = _position(exif.get_ifd(ExifTags.IFD.GPSInfo)) | pose
    if pose.get("lat") == pose.get("lon") == 0:  # It had no fix.
        del pose["lat"], pose["lon"]
    return pose


def _position(gps: Mapping[int, Any]) -> dict[str, float]:
    position, tags = {}, ExifTags.GPS
    for name, tag, side in (
        ("lat", tags.GPSLatitude, tags.GPSLatitudeRef),
        ("lon", tags.GPSLongitude, tags.GPSLongitudeRef),
    ):
        degrees, minutes, seconds = map(float, gps[tag])
        position[name] = (degrees + minutes / 60 + seconds / 3_600) * (-1 if gps[side] in ("S", "W") else 1)
    return position


def _field_of_view(lens: Mapping[int, Any], upright_px: tuple[int, int]) -> dict[str, float]:
    focal_mm = lens.get(ExifTags.Base.FocalLengthIn35mmFilm)
    if (
        not focal_mm or lens.get(ExifTags.Base.DigitalZoomRatio, 1) > 1
    ):  # The length may or may not include it.
        return {}
    return {"fov_deg": field_of_view_deg(focal_mm, upright_px)}


def field_of_view_deg(focal_mm: float, upright_px: tuple[int, int]) -> float:
    """Return the field of view across a frame's width, given the lens's equivalent length on 35 mm film."""
    # The equivalent length keeps the diagonal of a 36 x 24 mm frame. A 16:9 still is a 4:3 one cut lower.
    aspect = max(upright_px) / min(upright_px)
    aspect = 4 / 3 if aspect > 1.6 else aspect
    long_side_mm = math.hypot(36, 24) * aspect / math.hypot(aspect, 1)
    width_mm = long_side_mm * upright_px[0] / max(upright_px)
    return math.degrees(2 * math.atan(width_mm / 2 / focal_mm))
