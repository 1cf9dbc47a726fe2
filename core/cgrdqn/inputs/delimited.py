"""Delimited text as rows of strings."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice

import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.cells import quoted

MAX_CELLS = 200_000_000

_PROBE_ROWS = 20_000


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


def first_rows(text: str, separator: str, count: int) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text[:1_000_000], newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return [[cell.strip() for cell in row] for row in islice(rows, count)]
    except csv.Error:
        if separator != ",":
            return []  # With the wrong separator a long row is one cell, which may be over csv's limit.
        raise InputError("it does not start like a CSV table; look for a quote that is not closed") from None


def all_rows(text: str, separator: str, width: int, progress: Callable[[float], None]) -> pd.DataFrame:
    """Every row, numbered from 1 and filled out to `width`. Columns whose values recur are categorical."""
    if len(text) * width > MAX_CELLS and max(text.count("\n"), text.count("\r")) * width > MAX_CELLS:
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
            raise too_many_cells(int(found[1]), separator) from None
        if found := re.search(r"string starting at row (\d+)", str(error)):
            raise InputError(f"row {int(found[1]) + 1}: a quote is opened and never closed") from None
        raise InputError(f"it is not a CSV table ({str(error).strip()})") from None
    progress(1)
    return cells.set_axis(cells.index + 1)


def too_many_cells(row: int, separator: str) -> InputError:
    return InputError(f"row {row} has more cells than the header; quote any value that holds {separator!r}")
