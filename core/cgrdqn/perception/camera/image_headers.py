"""Reads a JPEG's or PNG's size and checks that the file is complete, without decoding any pixels."""

import re
import struct
import zlib
from dataclasses import dataclass

from cgrdqn.errors import InputError

JPEG, PNG = "image/jpeg", "image/png"
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MAX_PNG_CHUNKS = 50_000
_MAX_JPEG_SEGMENTS = 2_000
_MAX_JPEG_SCANS = 64
"""Each scan is a pass over the whole image, however few bytes it has. Encoders write up to about 20."""
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
"""Stuffed zeros and restart markers belong to a scan's data."""
_START_OF_SCAN, _END_OF_IMAGE, _PROGRESSIVE = 0xDA, 0xD9, 0xC2
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


@dataclass(frozen=True)
class Header:
    media_type: str
    width_px: int
    height_px: int
    only_scan_end: int | None = None
    """Where the data of a JPEG with a single scan stops."""


def read_header(content: bytes) -> Header:
    if content.startswith(_PNG_SIGNATURE):
        return _png(content)
    if content.startswith(b"\xff\xd8\xff"):
        return _jpeg(content)
    raise InputError("not a JPEG or PNG image" if content else "empty, where a JPEG or PNG was expected")


def _png(content: bytes) -> Header:
    view, at, kinds = memoryview(content), len(_PNG_SIGNATURE), set()
    for _ in range(_MAX_PNG_CHUNKS):
        end = at + 8 + int.from_bytes(view[at : at + 4])
        if end + 4 > len(content):
            raise InputError(f"the PNG is truncated after {len(content):,} bytes")
        if zlib.crc32(view[at + 4 : end]) != int.from_bytes(view[end : end + 4]):
            raise InputError(f"the PNG is damaged: a checksum fails at byte {at:,}")
        kind, at = content[at + 4 : at + 8], end + 4
        if kind == b"IHDR" and kind in kinds:
            raise InputError("the PNG is damaged: it has two headers")
        kinds.add(kind)
        if kind == b"IEND":
            if content[8:16] != b"\0\0\0\x0dIHDR" or b"IDAT" not in kinds:
                raise InputError("the PNG is damaged: it lacks its header or its pixels")
            return Header(PNG, *struct.unpack_from(">II", content, 16))
    raise InputError(f"the PNG has more than {_MAX_PNG_CHUNKS:,} chunks")


def _jpeg(content: bytes) -> Header:
    # Segments are stepped over, since a thumbnail inside one has an end marker of its own.
    at, scans, frames = 2, 0, []
    for _ in range(_MAX_JPEG_SEGMENTS):
        marker = _MARKER.search(content, at)
        if not marker:
            raise InputError(f"the JPEG is truncated after {len(content):,} bytes")
        code, at = marker[0][1], marker.end()
        if code == _END_OF_IMAGE:
            break
        if code in _FRAMES:
            frames.append((code, content[at + 2 : at + 7]))
        scans += code == _START_OF_SCAN
        at += int.from_bytes(content[at : at + 2])
    else:
        raise InputError(f"the JPEG has more than {_MAX_JPEG_SEGMENTS:,} segments")
    if len(frames) != 1 or len(frames[0][1]) != 5 or not scans:
        raise InputError("the JPEG is damaged: it needs one frame header and its pixels")
    if scans > _MAX_JPEG_SCANS:
        raise InputError(f"the JPEG has {scans} scans, and the limit is {_MAX_JPEG_SCANS}")
    code, frame = frames[0]
    bits, height_px, width_px = struct.unpack(">BHH", frame)
    if bits != 8:
        raise InputError(f"the JPEG has {bits} bits a sample. Save it with 8")
    return Header(JPEG, width_px, height_px, at - 2 if scans == 1 and code < _PROGRESSIVE else None)
