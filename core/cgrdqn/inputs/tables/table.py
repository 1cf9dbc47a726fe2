"""A CSV file or a workbook's sheet as a table of strings, wherever its header stands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables import delimited
from cgrdqn.inputs.tables.cells import blank, quoted, unpacked
from cgrdqn.inputs.tables.codes import Mask
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.workbook import Sheet, read_sheets

MAX_BYTES = 500_000_000
MAX_COLUMNS = 10_000
HEADER_ROWS = 50
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", "": "cells"}

_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "it is an old or a password-protected spreadsheet; save it as CSV or plain xlsx",
    b"\x1f\x8b": "it is compressed; unpack it first",
}

Familiarity = Callable[[Sequence[str]], int]
"""Counts a row's known column names. The header is the early row that scores highest."""


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame
    """Strings, without the empty rows. The index is the row number that a spreadsheet would show."""
    separator: str
    """Empty for a workbook."""
    header_row: int
    sheet: str | None = None
    typed_numbers: bool = False
    """Every point in a number is known to be a decimal point."""
    notes: list[str] = field(default_factory=list)


def read_known_columns(path: Path, patterns: Mapping[str, str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return a UTF-8 table's cells, and the column that matches each role's pattern, if one does."""
    known = "|".join(patterns.values())
    cells = parse_table(load(path), "utf-8", lambda row: sum(is_named(name, known) for name in row)).cells
    named = {role: name for role in patterns for name in cells.columns if is_named(name, patterns[role])}
    return unpacked(cells), named


def load(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    try:
        if (size := path.stat().st_size) <= max_bytes:
            with path.open("rb") as file:
                if len(data := file.read(size or max_bytes + 1)) <= max_bytes:  # A pipe reports no size.
                    return data
    except OSError as error:
        raise InputError(error.strerror or "it cannot be read") from None
    raise InputError(f"it is over the limit of {max_bytes // 10**6} MB; keep fewer rows")


def parse_table(
    data: bytes,
    encoding: str,
    familiarity: Familiarity,
    sheet: str | None = None,
    fits: Callable[[Table], bool] = lambda _: True,
    progress: Callable[[float], None] = lambda _: None,
) -> Table:
    """Return the table, whose columns may be packed. Of several sheets, exactly one must pass `fits`."""
    for signature, problem in _UNREADABLE.items():
        if data.startswith(signature):
            raise InputError(problem)
    if data.startswith(b"PK\x03\x04"):
        return _from_workbook(list(read_sheets(data, sheet)), familiarity, fits)
    if sheet is not None:
        raise InputError("--sheet: it is not an xlsx workbook")
    text = delimited.decode(data, encoding)
    starts = {each: delimited.first_rows(text, each, HEADER_ROWS) for each in SEPARATORS if each}
    separator, above = _find_header(starts, familiarity)
    names = _column_names(starts[separator][above])
    if not (data.isascii() and len(data) == len(text)):  # Otherwise it is the same bytes.
        data = text.encode(errors="replace")
    del text
    rows = delimited.rows_below(above + 1, data, separator, max(map(len, starts[separator])) + 1, progress)
    beyond = rows.iloc[:, len(names) :]
    if not (empty := _blank_rows(beyond)).all():
        raise delimited.too_many_cells(beyond.index[int(empty.argmin())], separator)
    return Table(_body(rows, above + 1, names), separator, above + 1)


def _from_workbook(sheets: list[Sheet], familiarity: Familiarity, fits: Callable[[Table], bool]) -> Table:
    if not sheets:
        raise InputError("it is empty")
    if len(sheets) == 1:
        return _from_sheet(sheets[0], familiarity)
    tables = []
    for sheet in sheets:
        try:
            table = _from_sheet(sheet, familiarity)
        except InputError:
            continue  # A cover page, or notes.
        if familiarity(list(table.cells.columns)) > 1 and fits(table):
            tables.append(table)
    if len(tables) != 1:
        names = [str(table.sheet) for table in tables] or [sheet.name for sheet in sheets]
        raise InputError(
            f"the table could be on any of the sheets {quoted(*names)}; choose with --sheet NAME"
        )
    others = [sheet.name for sheet in sheets if sheet.name != tables[0].sheet]
    return replace(tables[0], notes=[f"Sheets not read: {quoted(*others)}."])


def _from_sheet(sheet: Sheet, familiarity: Familiarity) -> Table:
    start = [[cell.strip() for cell in row] for row in sheet.cells.head(HEADER_ROWS).to_numpy()]
    _, above = _find_header({"": start}, familiarity)
    header_row = int(sheet.cells.index[above])
    cells = _body(sheet.cells.iloc[above + 1 :], header_row, _column_names(start[above]))
    return Table(cells, "", header_row, sheet.name, sheet.typed_numbers)


def _find_header(starts: dict[str, list[list[str]]], familiarity: Familiarity) -> tuple[str, int]:
    """Return the separator, and the number of rows above the header."""

    def header_score(choice: tuple[str, int]) -> tuple[int, int]:
        row = starts[choice[0]][choice[1]]
        if len(row) > MAX_COLUMNS:
            raise InputError(f"row {choice[1] + 1} has {len(row):,} columns; the limit is {MAX_COLUMNS:,}")
        # One familiar word alone may be a title or a value.
        return max(familiarity(row) if len(row) > 1 else 0, 1), sum(map(bool, row))

    return max(((s, i) for s, rows in starts.items() for i in range(len(rows))), key=header_score)


def _column_names(header: list[str]) -> list[str]:
    """Return the names up to the last named column. Blank and duplicate names get their column number."""
    width = max((place for place, name in enumerate(header, 1) if name), default=0)
    if width < 2:
        raise InputError(f"found no header of two or more columns in the first {HEADER_ROWS} rows")
    names: dict[str, None] = {}
    for place, name in enumerate(header[:width], 1):
        while not name or name in names:
            name = f"{name} #{place}".lstrip()
        names[name] = None
    return list(names)


def _body(rows: pd.DataFrame, header_row: int, names: list[str]) -> pd.DataFrame:
    cells = rows.iloc[:, : len(names)].set_axis(names, axis="columns")
    if (empty := _blank_rows(cells)).all():
        raise InputError(f"it has no rows below the header in row {header_row}")
    return cells[~empty] if empty.any() else cells


def _blank_rows(cells: pd.DataFrame) -> Mask:
    empty = np.ones(len(cells), bool)
    for _, column in cells.items():
        if empty.all():
            empty &= blank(column)
        elif empty.any():
            empty[empty] = blank(column[empty])
    return empty
