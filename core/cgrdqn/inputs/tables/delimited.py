"""Delimited text as rows of strings."""

import csv
import io
import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import quoted

MAX_CELLS = 200_000_000

PROBE_ROWS = 3_000
_LONGEST_PACKED = 40
_TEXT_FORMULA = re.compile(r"""(?<![^,;\t|\r\n ])(?:=("[^"\r\n]*")|"="("[^"\r\n]*")"")(?![^,;\t|\r\n ])""")


class _ProgressReader(io.BytesIO):
    """A buffer that reports the share of it read so far."""

    def __init__(self, data: bytes, progress: Callable[[float], None]) -> None:
        super().__init__(data)
        self.size, self.progress = len(data), progress

    def read(self, size: int | None = -1, /) -> bytes:
        piece = super().read(size)
        self.progress(self.tell() / self.size)
        return piece

    read1 = read


def decode(data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding: {quoted(encoding)} is not a known text encoding") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"line {line} is not {encoding} text; save the file as UTF-8, "
            "or give --encoding (such as cp1252 or utf-16)"
        ) from None
    if "\0" in text:
        raise InputError("it holds NUL bytes, so it is not CSV text; for UTF-16 give --encoding utf-16")
    if not text or text.isspace():
        raise InputError("it is empty")
    return text


def without_formulas(text: str) -> str:
    """Return the text with cells such as ="0015", written so to keep their zeros, as plain quoted cells."""
    return _TEXT_FORMULA.sub(r"\1\2", text) if "=" in text else text


def first_rows(text: str, separator: str, count: int) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text[:1_000_000], newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return [[cell.strip() for cell in row] for row in islice(rows, count)]
    except csv.Error:
        if separator != ",":
            return []  # With the wrong separator a long row is one cell, which may be over csv's limit.
        raise InputError("it does not start like a CSV table; look for a quote that is not closed") from None


def rows_below(
    header_row: int, data: bytes, separator: str, width: int, progress: Callable[[float], None]
) -> pd.DataFrame:
    """Return the rows of UTF-8 `data` below the header, indexed by row number and padded to `width`.

    A long file's columns are packed, since making a string of every cell would take most of the time.
    """
    if len(data) * width > MAX_CELLS:
        lines = max(data.count(end) if end in data else 0 for end in (b"\n", b"\r"))
        if lines * width > MAX_CELLS:
            raise InputError(f"it is over the limit of {MAX_CELLS:,} cells; keep fewer sites or days")
    # Skipping spaces nearly doubles the parser's time, so it is asked for only where there are some.
    spaced = b" " in data and f"{separator} ".encode() in data
    parse = partial(_parse, separator=separator, width=width, skipinitialspace=spaced)
    rows = parse(io.BytesIO(data), dtype=object, nrows=PROBE_ROWS)
    if len(rows) == PROBE_ROWS:
        types = {place: _type_for(column.iloc[header_row:]) for place, column in rows.items()}
        rows = parse(_ProgressReader(data, progress), dtype=types)
        if cut := [place for place, column in rows.items() if _may_be_cut(column.to_numpy()[header_row:])]:
            del rows
            rows = parse(io.BytesIO(data), dtype=types | dict.fromkeys(cut, "O"))
    return rows.iloc[header_row:]


def _type_for(first_cells: pd.Series) -> str:
    size = max(len(value.encode()) for value in first_cells.unique()) + 2  # Later ones may be longer.
    return "O" if size > _LONGEST_PACKED else f"S{-(-size // 8) * 8}"


def _may_be_cut(cells: np.ndarray) -> bool:
    return cells.dtype.kind == "S" and bool(cells[:, None].view(np.uint8)[:, -1].any())


def _parse(file: io.BytesIO, separator: str, width: int, **choices: Any) -> pd.DataFrame:
    try:
        cells: pd.DataFrame = pd.read_csv(
            file, sep=separator, names=range(width), na_filter=False, skip_blank_lines=False, **choices
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise too_many_cells(int(found[1]), separator) from None
        if found := re.search(r"string starting at row (\d+)", str(error)):
            raise InputError(f"row {int(found[1]) + 1}: a quote is opened and never closed") from None
        raise InputError(f"it is not a CSV table ({str(error).strip()})") from None
    return cells.set_axis(cells.index + 1)


def too_many_cells(row: int, separator: str) -> InputError:
    return InputError(f"row {row} has more cells than the header; quote any value that holds {separator!r}")
