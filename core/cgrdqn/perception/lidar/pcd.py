"""The Point Cloud Library's PCD format: a text header, then points as text, records or packed columns."""

import re
import struct
from dataclasses import dataclass
from io import BytesIO
from itertools import accumulate

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Floats
from cgrdqn.perception.lidar import lzf

MAX_POINTS = 500_000
MAX_UNPACKED_BYTES = 32_000_000
_MAX_HEADER_BYTES = 8_192
_KEYS = ("VERSION", "FIELDS", "SIZE", "TYPE", "COUNT", "WIDTH", "HEIGHT", "VIEWPOINT", "POINTS", "DATA")
_FIRST_KEY = re.compile(rb"(?:#[^\n]*+\n|\s)*+(?:%b)[ \t]" % "|".join(_KEYS).encode())
_LAST_LINE = re.compile(rb"^[ \t]*DATA[ \t]+\w+[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_TYPES = {"F4", "F8", *(f"{kind}{size}" for kind in "IU" for size in (1, 2, 4, 8))}
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class _Axis:
    dtype: str
    column: int
    offset_bytes: int


@dataclass(frozen=True)
class Header:
    points: int
    encoding: str
    columns: int
    record_bytes: int
    axes: tuple[_Axis, ...]
    """x, y and z."""
    length_bytes: int


def is_pcd(content: bytes) -> bool:
    return bool(_FIRST_KEY.match(content[:_MAX_HEADER_BYTES].removeprefix(_BYTE_ORDER_MARK)))


def checked_header(content: bytes) -> Header:
    """Also checks that as much data follows as the header promises, without decoding it."""
    header = _header(content)
    body = content[header.length_bytes :]
    expected_bytes = header.points * header.record_bytes
    if expected_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"the PCD's points take {expected_bytes:,} bytes, and the limit is {MAX_UNPACKED_BYTES:,}. "
            "Only x, y and z are needed"
        )
    if header.encoding == "ascii":
        _check_text(body.strip(), header)
        return header
    if header.encoding == "binary_compressed":
        packed_bytes, unpacked_bytes = struct.unpack("<II", body[:8].ljust(8, b"\0"))
        if len(body) >= 8 and unpacked_bytes != expected_bytes:
            raise InputError(
                f"the PCD's data unpacks to {unpacked_bytes:,} bytes, but its header means {expected_bytes:,}"
            )
        expected_bytes = 8 + packed_bytes
    if len(body) < expected_bytes:
        raise InputError(f"the PCD is truncated: {len(body):,} of {expected_bytes:,} bytes of points came")
    if body[expected_bytes:].strip(b"\0\r\n"):  # PCL pads its files with zeros.
        raise InputError(f"the PCD holds more data than the {header.points:,} points that its header states")
    return header


def read_pcd(content: bytes) -> Floats:
    """(n, 3) as stored, with any NaN."""
    header = checked_header(content)
    body, points = content[header.length_bytes :], header.points
    if header.encoding == "ascii":
        return _rows(body, header.columns, points)[:, [axis.column for axis in header.axes]]
    if header.encoding == "binary":
        columns = [
            np.ndarray(points, axis.dtype, body, axis.offset_bytes, (header.record_bytes,))
            for axis in header.axes
        ]
    else:
        body = lzf.unpack(body[8 : 8 + int.from_bytes(body[:4], "little")], points * header.record_bytes)
        columns = [
            np.frombuffer(body, axis.dtype, points, points * axis.offset_bytes) for axis in header.axes
        ]
    with np.errstate(invalid="ignore"):  # A signalling NaN is a missing return like any other.
        return np.stack(columns, axis=1, dtype=np.float64)


def _header(content: bytes) -> Header:
    last = _LAST_LINE.search(content[:_MAX_HEADER_BYTES])
    if not last:
        raise InputError("the PCD's header is truncated or too long: it has no DATA line")
    entries: dict[str, list[str]] = {}
    for line in content[: last.end()].decode("utf-8-sig", "replace").split("\n"):
        key, *values = line.partition("#")[0].split() or [""]
        if key and (key not in _KEYS or key in entries):
            raise InputError(f"the PCD's header has an unknown or repeated line, {key[:20]!r}")
        entries[key] = values
    encoding = entries["DATA"][0].lower()
    if encoding not in ("ascii", "binary", "binary_compressed"):
        raise InputError(f"the PCD's DATA is {encoding[:20]!r}; expected ascii, binary or binary_compressed")
    _check_viewpoint(entries.get("VIEWPOINT"))

    names = [name.lower() for name in entries.get("FIELDS", [])]
    if any(names.count(axis) != 1 for axis in "xyz"):
        raise InputError(f"the PCD's FIELDS must name x, y and z once each, not {' '.join(names)[:60]!r}")
    sizes = _whole_numbers(entries, "SIZE", len(names))
    counts = _whole_numbers(entries, "COUNT", len(names)) if "COUNT" in entries else [1] * len(names)
    kinds = entries.get("TYPE", [])
    types = [f"{kind.upper()}{size}" for kind, size in zip(kinds, sizes, strict=False)]
    if len(kinds) != len(names) or not _TYPES.issuperset(types):
        raise InputError("the PCD's TYPE and SIZE must be F of 4 or 8 bytes, or I or U, for each field")
    chosen = [names.index(axis) for axis in "xyz"]
    if any(counts[field] != 1 or types[field][0] != "F" for field in chosen):
        raise InputError("the PCD's x, y and z must each be one float (TYPE F, COUNT 1), in metres")
    columns = [0, *accumulate(counts)]
    offsets = [0, *accumulate(size * count for size, count in zip(sizes, counts, strict=True))]
    axes = tuple(_Axis(f"<f{sizes[field]}", columns[field], offsets[field]) for field in chosen)
    return Header(_point_count(entries), encoding, columns[-1], offsets[-1], axes, last.end())


def _whole_numbers(entries: dict[str, list[str]], key: str, count: int) -> list[int]:
    values = entries.get(key, [])
    if len(values) != count or not all(re.fullmatch("[0-9]{1,18}", value) for value in values):
        wanted = "a whole number" if count == 1 else f"{count} whole numbers"
        raise InputError(f"the PCD's {key} must be {wanted}, not {' '.join(values)[:40]!r}")
    return [int(value) for value in values]


def _point_count(entries: dict[str, list[str]]) -> int:
    stated = {
        key: _whole_numbers(entries, key, 1)[0] for key in ("WIDTH", "HEIGHT", "POINTS") if key in entries
    }
    in_grid = stated.get("WIDTH", 0) * stated.get("HEIGHT", 1)
    points = stated.get("POINTS", in_grid)
    if points > MAX_POINTS:
        raise InputError(f"the PCD has {points:,} points, and the limit is {MAX_POINTS:,}. Thin it")
    if "WIDTH" in stated and points != in_grid:
        raise InputError(f"the PCD's POINTS is {points:,}, but its WIDTH times HEIGHT is {in_grid:,}")
    if not points:
        raise InputError("the PCD's header states no points")
    return points


def _check_viewpoint(values: list[str] | None) -> None:
    """Programs disagree on whether a viewpoint is still to be applied, so none is guessed at."""
    try:
        is_plain = values is None or [float(value) for value in values] == [0, 0, 0, 1, 0, 0, 0]
    except ValueError:
        is_plain = False
    if not is_plain:
        raise InputError(
            "the PCD's VIEWPOINT must be 0 0 0 1 0 0 0. Save the points in the sensor's own frame, "
            "and give its pose beside the cloud"
        )


def _check_text(body: bytes, header: Header) -> None:
    lines = body.count(b"\n") + bool(body)
    if lines < header.points:
        raise InputError(f"the PCD is truncated: {lines:,} of {header.points:,} rows of points came")
    _rows(body[:_MAX_HEADER_BYTES].partition(b"\n")[0], header.columns, 1)
    if len(body[-_MAX_HEADER_BYTES:].rpartition(b"\n")[2].split()) < header.columns:
        raise InputError(f"the PCD is truncated: its last row has fewer than {header.columns} numbers")


def _rows(text: bytes, columns: int, rows: int) -> Floats:
    try:
        table = np.loadtxt(BytesIO(text), ndmin=2, comments=None, encoding="ascii")
    except ValueError as error:
        cause = str(error).partition(";")[0]
        raise InputError(
            f"each of the PCD's rows must be {columns} numbers with spaces between them: {cause:.120}"
        ) from None
    if table.shape[1] != columns:
        raise InputError(f"the PCD's rows have {table.shape[1]} numbers, but its header means {columns}")
    if len(table) != rows:
        raise InputError(f"the PCD has {len(table):,} rows of points, but its header states {rows:,}")
    return table
