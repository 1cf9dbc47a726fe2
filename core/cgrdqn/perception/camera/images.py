"""A camera's JPEG or PNG, checked cheaply on arrival and decoded in bounded memory."""

import struct
import warnings
import zlib
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from cgrdqn.errors import InputError, naming
from cgrdqn.files import read_bytes
from cgrdqn.perception.camera.image_headers import JPEG, PNG, Header, read_header

MAX_PIXELS = 105_000_000
"""Enough for the stills of a "100-megapixel" survey camera, which has up to 102."""
MAX_SIDE_PX = 20_000
MAX_IMAGE_BYTES = 100_000_000
"""For files. An upload has the service's own limit."""
_STRIP_PIXELS = 1_000_000
_UNLABELLED = ("", "application/octet-stream")
DECODER_ERRORS = (OSError, SyntaxError, ValueError, EOFError, IndexError, TypeError, struct.error)

Pixels = NDArray[np.uint8]


def check_image(content: bytes, media_type: str | None) -> None:
    """Raise InputError if the image is truncated, too large, mislabelled, or neither JPEG nor PNG."""
    actual = _checked_header(content).media_type
    label = (media_type or "").partition(";")[0].strip().lower().replace("image/jpg", JPEG)
    if label not in (*_UNLABELLED, actual):
        stated = label if label in (JPEG, PNG) else "something else"
        raise InputError(f"the image is labelled as {stated}, but its content is {actual}")


def load_image(path: Path) -> Pixels:
    content = read_bytes(path, MAX_IMAGE_BYTES)
    with naming(path):
        return read_image(content)


def read_image(content: bytes) -> Pixels:
    """Return (height, width, 3) RGB, turned upright as its EXIF orientation says. Alpha is ignored."""
    header = _checked_header(content)
    if header.only_scan_end:
        # At an end marker that comes too soon, libjpeg paints the rest grey and reports nothing. Without
        # the marker it asks for more. The zeros feed its read-ahead.
        content = content[: header.only_scan_end] + bytes(16)
    try:
        with warnings.catch_warnings(action="ignore"):  # About damaged metadata, which we do not use.
            image = (PngImageFile if header.media_type == PNG else JpegImageFile)(BytesIO(content))
            if image.size != (header.width_px, header.height_px):
                raise InputError("the image is damaged: it states two sizes")
            image.load()
            pixels, orientation = _as_rgb(image), _orientation(image)
        if header.media_type == PNG and not _has_last_row(image, content):
            raise InputError("the PNG is truncated: it has fewer rows than its header states")
    except (*DECODER_ERRORS, zlib.error) as error:
        raise InputError(f"the image cannot be decoded: {error}") from None
    except MemoryError:
        raise InputError(f"too little memory to decode {header.width_px} x {header.height_px} px") from None
    if orientation in (5, 6, 7, 8):
        pixels = pixels.transpose(1, 0, 2)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _checked_header(content: bytes) -> Header:
    header = read_header(content)
    width_px, height_px = header.width_px, header.height_px
    if not 0 < width_px * height_px <= MAX_PIXELS or max(width_px, height_px) > MAX_SIDE_PX:
        raise InputError(
            f"the image is {width_px:,} x {height_px:,} px. "
            f"The limits are {MAX_PIXELS // 10**6} megapixels, and 1 to {MAX_SIDE_PX:,} px a side"
        )
    return header


def _as_rgb(image: Image.Image) -> Pixels:
    """Return RGB pixels, converted in strips, since converting the whole would hold two more copies."""
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    rows = _STRIP_PIXELS // image.width
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        if strip.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
            pixels[top : top + rows] = (np.asarray(strip) >> 8)[..., None]
        else:
            pixels[top : top + rows] = np.asarray(strip if strip.mode == "RGB" else strip.convert("RGB"))
    return pixels


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except DECODER_ERRORS:
        return None


def _has_last_row(image: Image.Image, content: bytes) -> bool:
    """Return whether the PNG has all its rows. Pillow zeroes missing ones, so a blank last row is suspect."""
    if any(image.crop((0, image.height - 1, image.width, image.height)).tobytes()):
        return True
    bits = content[24] * {2: 3, 4: 2, 6: 4}.get(content[25], 1)
    missing = image.height * (1 + (image.width * bits + 7) // 8)
    inflater, at = zlib.decompressobj(), 8
    while missing > 0 and at < len(content) and not inflater.eof:
        end = at + 8 + int.from_bytes(content[at : at + 4])
        if content[at + 4 : at + 8] == b"IDAT":
            for start in range(at + 8, end, 4_096):  # Each piece inflates to 4 MB at most.
                if missing > 0 and not inflater.eof:
                    missing -= len(inflater.decompress(content[start : min(start + 4_096, end)]))
        at = end + 4
    return missing <= 0
