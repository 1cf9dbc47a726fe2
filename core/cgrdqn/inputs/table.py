"""Delimited text as a table of strings, whatever its separator and wherever its header stands."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Ints

MAX_BYTES = 500_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 200_000_000
HEADER_ROWS = 50
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

_NOT_TEXT = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "it is a spreadsheet or a zip archive, not text; save it as CSV",
    (b"\x1f\x8b",): "it is compressed; unpack it first",
}

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame
    """Strings, without the empty rows. The index is the row number that a spreadsheet would show."""
    separator: str
    header_row: int


def read_table(path: Path, encoding: str, familiarity: Callable[[Sequence[str]], int]) -> Table:
    """The header is the early row that scores highest: `familiarity` counts a row's known column names."""
    text = _read_text(path, encoding)
    try:
        starts = {separator: _first_rows(text, separator) for separator in SEPARATORS}
    except csv.Error:
        raise InputError("it does not start like a CSV table; look for a quote that is not closed") from None

    def likeness(choice: tuple[str, int]) -> tuple[int, int]:
        row = starts[choice[0]][choice[1]]
        if len(row) > MAX_COLUMNS:
            raise InputError(f"row {choice[1] + 1} has {len(row):,} columns; the limit is {MAX_COLUMNS:,}")
        # One familiar word alone may be a title or a value.
        return max(familiarity(row), 1), sum(map(bool, row))

    separator, above = max(((s, i) for s, rows in starts.items() for i in range(len(rows))), key=likeness)
    names = _column_names(starts[separator][above])
    if len(names) < 2:
        raise InputError(f"found no header of two or more columns in the first {HEADER_ROWS} rows")

    cells = _parse(text, separator, width=max(map(len, starts[separator])) + 1).iloc[above + 1 :]
    if len(overlong := cells.index.difference(_blank_rows(cells.iloc[:, len(names) :]))):
        raise _too_many_cells(overlong[0], separator)
    cells = cells.iloc[:, : len(names)].set_axis(names, axis="columns")
    if len(blank := _blank_rows(cells)):
        cells = cells.drop(index=blank)
    if cells.empty:
        raise InputError(f"it has no rows below the header in row {above + 1}")
    return Table(cells, separator, above + 1)


def distinct(cells: pd.Series | NDArray[Any]) -> tuple[Ints, pd.Series]:
    """Codes and trimmed values, so that work is done once a value: `values[codes]` gives the cells."""
    codes, values = pd.factorize(np.asarray(cells).ravel())
    merged, trimmed = pd.factorize(np.array([value.strip() for value in values], dtype=object))
    return merged[codes], pd.Series(trimmed, dtype=object)


def matches(cells: pd.Series, pattern: str) -> Mask:
    codes, values = distinct(cells)
    return values.str.fullmatch(pattern, case=False).to_numpy(bool)[codes]


def quoted(*texts: str, most: int = 12) -> str:
    """Text from a file, made short and printable for a message."""
    shown = ", ".join(repr(text if len(text) <= 40 else f"{text[:40]}...") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most} more"


def _read_text(path: Path, encoding: str) -> str:
    try:
        if (size := path.stat().st_size) <= MAX_BYTES:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)  # A pipe reports no size.
            size = len(data)
    except OSError as error:
        raise InputError(error.strerror or "it cannot be read") from None
    if size > MAX_BYTES:
        raise InputError(f"it is over the limit of {MAX_BYTES // 10**6} MB; keep fewer sites or days")
    for signatures, problem in _NOT_TEXT.items():
        if data.startswith(signatures):
            raise InputError(problem)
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


def _first_rows(text: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text[:1_000_000], newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return [[cell.strip() for cell in row] for row in islice(rows, HEADER_ROWS)]
    except csv.Error:
        if separator == ",":
            raise
        return []  # With the wrong separator a long row is one cell, which may be over csv's limit.


def _column_names(header: list[str]) -> list[str]:
    """Up to the last named column, with blanks and duplicates told apart by their place."""
    width = max((place for place, name in enumerate(header, 1) if name), default=0)
    names: dict[str, None] = {}
    for place, name in enumerate(header[:width], 1):
        while not name or name in names:
            name = f"{name} #{place}".lstrip()
        names[name] = None
    return list(names)


def _parse(text: str, separator: str, width: int) -> pd.DataFrame:
    if max(text.count("\n"), text.count("\r")) * width > MAX_CELLS:
        raise InputError(f"it is over the limit of {MAX_CELLS:,} cells; keep fewer sites or days")
    try:
        cells = pd.read_csv(
            io.BytesIO(text.encode(errors="replace")),
            sep=separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(int(found[1]), separator) from None
        if found := re.search(r"string starting at row (\d+)", str(error)):
            raise InputError(f"row {int(found[1]) + 1}: a quote is opened and never closed") from None
        raise InputError(f"it is not a CSV table ({str(error).strip()})") from None
    return cells.set_axis(cells.index + 1)


def _blank_rows(cells: pd.DataFrame) -> pd.Index:
    rows = np.arange(len(cells))
    for _, column in cells.items():
        rows = rows[matches(column.iloc[rows], "")] if len(rows) else rows
    return cells.index[rows]


def _too_many_cells(row: int, separator: str) -> InputError:
    return InputError(f"row {row} has more cells than the header; quote any value that holds {separator!r}")
