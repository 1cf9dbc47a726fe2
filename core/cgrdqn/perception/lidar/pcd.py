"""Reads the Point Cloud Library's PCD format: a text header, then points as text, records or LZF columns.

pypcd4 decodes binary points. It trusts a header's sizes and accepts truncated files, so it is given only a
header that has been checked here.
"""

import re
import struct
from io import BufferedReader, BytesIO
from operator import mul

import numpy as np
from pypcd4.pypcd4 import Encoding, MetaData, PointCloud

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Floats

MAX_POINTS = 2 * 2048 * 128
MAX_UNPACKED_BYTES = 32_000_000
_MAX_COLUMNS = 10_000
"""Numbers in a binary point, each of which costs pypcd4 time and memory. PCL's widest has about 2,000."""
_MAX_HEADER_BYTES, _MAX_ROW_BYTES = 8_192, 1_000_000
_KEYS = ("VERSION", "FIELDS", "SIZE", "TYPE", "COUNT", "WIDTH", "HEIGHT", "VIEWPOINT", "POINTS", "DATA")
_FIRST_KEY = re.compile(rb"(?:#[^\n]*+\n|\s)*+(?:%b)[ \t]" % "|".join(_KEYS).encode())
_LAST_LINE = re.compile(rb"^[ \t]*DATA[ \t]+\w+[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_TYPES = {"F4", "F8", *(f"{kind}{size}" for kind in "IU" for size in (1, 2, 4, 8))}
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def is_pcd(content: bytes) -> bool:
    return bool(_FIRST_KEY.match(content[:_MAX_HEADER_BYTES].removeprefix(_BYTE_ORDER_MARK)))


def checked_parts(content: bytes) -> tuple[MetaData, bytes]:
    """Return the header and the undecoded body, having checked that the body is as long as stated."""
    last = _LAST_LINE.search(content[:_MAX_HEADER_BYTES])
    if not last:
        raise InputError("the PCD's header is truncated or too long: it has no DATA line")
    header, body = _header(content[: last.end()]), content[last.end() :]
    expected_bytes = header.points * sum(map(mul, header.size, header.count))
    if expected_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"the PCD's points take {expected_bytes:,} bytes, and the limit is {MAX_UNPACKED_BYTES:,}. "
            "Only x, y and z are needed"
        )
    if header.data == Encoding.ASCII:
        _check_text(body.strip(), sum(header.count), header.points)
        return header, body
    if sum(header.count) > _MAX_COLUMNS:
        raise InputError(f"the PCD has over {_MAX_COLUMNS:,} numbers a point. Only x, y and z are needed")
    if header.data == Encoding.BINARY_COMPRESSED:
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
    return header, body


def read_pcd(content: bytes) -> Floats:
    """Return (n, 3) x, y and z as stored, with any NaN."""
    header, body = checked_parts(content)
    if header.data == Encoding.ASCII:  # pypcd4 would refuse tabs, and runs of spaces.
        columns = [sum(header.count[: header.fields.index(axis)]) for axis in "xyz"]
        return _rows(body, sum(header.count), header.points)[:, columns]
    try:
        cloud = PointCloud.from_fileobj(BufferedReader(BytesIO(header.compose_header().encode() + body)))
    except (ValueError, TypeError, RuntimeError):  # Invalid LZF, too much of it, or too little.
        raise InputError("the PCD's compressed data is damaged: it does not unpack to its points") from None
    with np.errstate(invalid="ignore"):  # A signalling NaN is a missing return like any other.
        return cloud.numpy(("x", "y", "z")).astype(np.float64)


def _header(text: bytes) -> MetaData:
    """Return the checked header, with its fields other than x, y and z renamed, since names may repeat."""
    entries: dict[str, list[str]] = {}
    for line in text.decode("utf-8-sig", "replace").split("\n"):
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
    used = [field for field, count in enumerate(counts) if count]
    points = _point_count(entries)
    return MetaData(
        fields=[names[field] if field in chosen else f"other{field}" for field in used],
        size=[sizes[field] for field in used],
        type=[types[field][0] for field in used],
        count=[counts[field] for field in used],
        points=points,
        width=points,
        data=encoding,
    )


def _whole_numbers(entries: dict[str, list[str]], key: str, count: int) -> list[int]:
    values = entries.get(key, [])
    if len(values) != count or not all(re.fullmatch("[0-9]{1,18}", value) for value in values):
        wanted = "a whole number" if count == 1 else f"{count} whole numbers"
        raise InputError(f"the PCD's {key} must be {wanted}, not {' '.join(values)[:40]!r}")
    return [int(value) for value in values]


def _point_count(entries: dict[str, list[str]]) -> int:
    keys = "WIDTH", "HEIGHT", "POINTS"
    stated = {key: _whole_numbers(entries, key, 1)[0] for key in keys if key in entries}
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
    """Refuse any viewpoint but the identity, since programs disagree on whether it was already applied."""
    try:
        is_plain = values is None or [float(value) for value in values] == [0, 0, 0, 1, 0, 0, 0]
    except ValueError:
        is_plain = False
    if not is_plain:
        raise InputError(
            "the PCD's VIEWPOINT must be 0 0 0 1 0 0 0. Save the points in the sensor's own frame, "
            "and give its pose beside the cloud"
        )


def _check_text(body: bytes, columns: int, rows: int) -> None:
    lines = body.count(b"\n") + bool(body)
    if lines < rows:
        raise InputError(f"the PCD is truncated: {lines:,} of {rows:,} rows of points came")
    if lines > 2 * MAX_POINTS:  # Some may be blank.
        raise InputError(f"the PCD has {lines:,} rows of points, but its header states {rows:,}")
    _rows(body[:_MAX_HEADER_BYTES].partition(b"\n")[0], columns, 1)
    if len(body[-_MAX_HEADER_BYTES:].rpartition(b"\n")[2].split()) < columns:
        raise InputError(f"the PCD is truncated: its last row has fewer than {columns} numbers")


def _rows(text: bytes, columns: int, rows: int) -> Floats:
    try:
        if max(map(len, BytesIO(text)), default=0) > _MAX_ROW_BYTES:  # NumPy needs 20 times a row's size.
            raise ValueError(f"one is over {_MAX_ROW_BYTES:,} bytes long")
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
