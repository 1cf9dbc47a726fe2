"""A CSV file or a workbook's sheet as a table of strings, wherever its header stands."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables import delimited
from cgrdqn.inputs.tables.cells import blank, quoted, unpacked
from cgrdqn.inputs.tables.codes import Mask
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.workbook import Sheet, read_sheets

MAX_COLUMNS = 10_000
HEADER_ROWS = 50
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", "": "cells"}

_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "it is an old or a password-protected spreadsheet; save it as CSV or plain xlsx",
    b"PAR1\x15": "it is a Parquet file; save it as CSV",
} | dict.fromkeys(
    (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"),
    "it is compressed twice, or not with gzip; unpack it first",
)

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
    title: list[str] = field(default_factory=list)
    """The rows above the header, each as one text."""

    def columns_named(self, patterns: Mapping[str, str]) -> dict[str, str]:
        """Return the column that matches each role's pattern, if one does."""
        header = self.cells.columns
        return {role: name for role in patterns for name in header if is_named(name, patterns[role])}


def parse_known_columns(data: bytes, patterns: Iterable[str]) -> Table:
    """Return a UTF-8 table, unpacked. Its header is the row with the most names that match a pattern."""
    known = "|".join(patterns)
    table = parse_table(data, "utf-8", lambda row: sum(is_named(name, known) for name in row))
    return replace(table, cells=unpacked(table.cells))


def parse_table(
    data: bytes,
    encoding: str,
    familiarity: Familiarity,
    sheet: str | None = None,
    fit: Callable[[Table], int] = lambda _: 1,
    progress: Callable[[float], None] = lambda _: None,
) -> Table:
    """Return the table, whose columns may be packed. Of several sheets, one must `fit` best, and above 0."""
    for signature, problem in _UNREADABLE.items():
        if data.startswith(signature):
            raise InputError(problem)
    if data.startswith(b"PK\x03\x04"):
        return _from_workbook(list(read_sheets(data, sheet)), familiarity, fit)
    if sheet is not None:
        raise InputError("--sheet: it is not an xlsx workbook")
    text = delimited.without_formulas(delimited.decode(data, encoding))
    starts = {each: delimited.first_rows(text, each, HEADER_ROWS) for each in SEPARATORS if each}
    separator, above = _find_header(starts, familiarity)
    names = _column_names(starts[separator], above)
    if not (data.isascii() and len(data) == len(text)):  # Otherwise it is the same bytes.
        data = text.encode(errors="replace")
    del text
    rows = delimited.rows_below(above + 1, data, separator, max(map(len, starts[separator])) + 1, progress)
    beyond = rows.iloc[:, len(names) :]
    if not (empty := _blank_rows(beyond)).all():
        raise delimited.too_many_cells(beyond.index[int(empty.argmin())], separator)
    return Table(_body(rows, above + 1, names), separator, above + 1, title=_lines(starts[separator][:above]))


def _from_workbook(sheets: list[Sheet], familiarity: Familiarity, fit: Callable[[Table], int]) -> Table:
    if not sheets:
        raise InputError("it is empty")
    if len(sheets) == 1:
        return _from_sheet(sheets[0], familiarity)
    by_fit: dict[int, list[Table]] = {0: []}
    for sheet in sheets:
        try:
            table = _from_sheet(sheet, familiarity)
        except InputError:
            continue  # A cover page, or notes.
        if familiarity(list(table.cells.columns)) > 1 and (rank := fit(table)):
            by_fit.setdefault(rank, []).append(table)
    if len(tables := by_fit[max(by_fit)]) != 1:
        likely = [str(table.sheet) for table in tables] or [sheet.name for sheet in sheets]
        rest = [sheet.name for sheet in sheets if sheet.name not in likely]
        raise InputError(
            f"the table could be on any of the sheets {quoted(*likely)}; choose with --sheet NAME"
            + (f". It also has {quoted(*rest)}" if rest else "")
        )
    others = [sheet.name for sheet in sheets if sheet.name != tables[0].sheet]
    return replace(tables[0], notes=[f"Sheets not read: {quoted(*others)}."])


def _from_sheet(sheet: Sheet, familiarity: Familiarity) -> Table:
    start = [[cell.strip() for cell in row] for row in sheet.cells.head(HEADER_ROWS).to_numpy()]
    _, above = _find_header({"": start}, familiarity)
    header_row = int(sheet.cells.index[above])
    cells = _body(sheet.cells.iloc[above + 1 :], header_row, _column_names(start, above))
    return Table(cells, "", header_row, sheet.name, sheet.typed_numbers, title=_lines(start[:above]))


def _lines(rows: list[list[str]]) -> list[str]:
    return [" ".join(filter(None, row))[:500] for row in rows if any(row)]


def _find_header(starts: dict[str, list[list[str]]], familiarity: Familiarity) -> tuple[str, int]:
    """Return the separator, and the number of rows above the header."""

    def header_score(choice: tuple[str, int]) -> tuple[int, int]:
        row = starts[choice[0]][choice[1]]
        if len(row) > MAX_COLUMNS:
            raise InputError(f"row {choice[1] + 1} has {len(row):,} columns; the limit is {MAX_COLUMNS:,}")
        # One familiar word alone may be a title or a value.
        return max(familiarity(row) if len(row) > 1 else 0, 1), sum(map(bool, row))

    return max(((s, i) for s, rows in starts.items() for i in range(len(rows))), key=header_score)


def _column_names(rows: list[list[str]], above: int) -> list[str]:
    """Return the names up to the last named column. Blank and duplicate names get their column number."""
    header = _with_groups(rows[above], rows[above - 1]) if above else rows[above]
    width = max((place for place, name in enumerate(header, 1) if name), default=0)
    if width < 2:
        raise InputError(f"found no header of two or more columns in the first {HEADER_ROWS} rows")
    names: dict[str, None] = {}
    for place, name in enumerate(header[:width], 1):
        while not name or name in names:
            name = f"{name} #{place}".lstrip()
        names[name] = None
    return list(names)


def _with_groups(header: list[str], upper: list[str]) -> list[str]:
    """Prefix repeated names with the label that spans them in the row above, if that tells some apart."""
    padded = (upper + [""] * len(header))[: len(header)]
    labels: Iterable[str] = accumulate(padded, lambda left, label: label or left)
    grouped = list(zip(labels, header, strict=True))
    groups = Counter(name for group, name in set(grouped) if group and name)
    return [f"{group} {name}".strip() if groups[name] > 1 else name for group, name in grouped]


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
