"""The sheets of an xlsx workbook as rows of strings, with dates and times in ISO form."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import quoted

MAX_UNPACKED_BYTES = 400_000_000
MAX_CELLS = 10_000_000

_NOT_XLSX = "it is a zip archive or a spreadsheet, but not a readable xlsx one; unpack it or save it as CSV"
_FILLED_CELL = re.compile(
    rb"""[<:]c\s[^<>]*?(?<!\w)r=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]*(?<!/)>[^<]*<[^/]"""
)
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,12})""")
_PIECE_BYTES = 1 << 22


@dataclass(frozen=True)
class Sheet:
    name: str
    cells: pd.DataFrame
    """Strings. The index is the row number."""
    typed_numbers: bool
    """No number was typed in as text, so that every point in one is a decimal point."""


def read_sheets(data: bytes, wanted: str | None) -> Iterator[Sheet]:
    """Yield the sheet named `wanted`, or else every visible sheet that is not empty."""
    try:
        _check_size(data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
            if wanted is not None:
                names = [each.name for each in sheets if each.name.strip().lower() == wanted.strip().lower()]
                if not names:
                    known = quoted(*(each.name for each in sheets))
                    raise InputError(f"--sheet: there is no sheet {quoted(wanted)} among {known}")
            for name in names:
                if (sheet := book.get_sheet_by_name(name, load_merged_cells=True)).start:
                    yield _as_text(sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError):
        raise InputError(_NOT_XLSX) from None


def _check_size(data: bytes) -> None:
    """Refuse a file that would fill memory: a zip bomb, a far-off cell, or a long text used many times."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(_NOT_XLSX)
        too_big = f"it unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**6} MB; save the sheet as CSV"
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise InputError(too_big)
        shared = b"".join(archive.read(n) for n in archive.namelist() if n.lower().endswith("strings.xml"))
        lengths = np.array([len(text) for text in re.split(rb"</(?:\w+:)?si>", shared)])
        spanned = 0
        for member in archive.infolist():
            width, height, rest = 0, 0, b""
            with archive.open(member) as file:
                while fresh := file.read(_PIECE_BYTES):
                    piece = rest + fresh
                    rest = piece[-1000:]  # A cell may be cut in two.
                    if cells := _FILLED_CELL.findall(piece):
                        width = max(width, *map(_column_number, {letters for letters, _ in cells}))
                        height = max(height, *map(int, {digits for _, digits in cells}))
                    size += lengths.take(list(map(int, _SHARED_TEXT.findall(piece))), mode="clip").sum()
                    if spanned + width * height > MAX_CELLS:
                        raise InputError(
                            f"its sheets span over the limit of {MAX_CELLS:,} cells; "
                            "delete any stray cell far from the table, or save the sheet as CSV"
                        )
                    if size > 2 * MAX_UNPACKED_BYTES:
                        raise InputError(too_big)
            spanned += width * height


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _as_text(sheet: CalamineSheet) -> Sheet:
    grid = np.array(sheet.to_python(skip_empty_area=True), dtype=object)
    top, left = sheet.start or (0, 0)
    for (row, column), (last_row, last_column) in sheet.merged_cell_ranges:
        # Copy a vertically merged label into each of its rows, but not a count, which would then add up.
        if column == last_column and 0 <= row - top < grid.shape[0] and 0 <= column - left < grid.shape[1]:
            value = grid[row - top, column - left]
            if column == left or not isinstance(value, int | float):
                grid[row - top : last_row - top + 1, column - left] = value
    columns, typed_numbers = {}, True
    for place, column_cells in enumerate(grid.T):
        codes, values = pd.factorize(column_cells, use_na_sentinel=False)
        timed = any(isinstance(value, datetime) for value in values)
        columns[place] = np.array([_text(value, timed) for value in values], dtype=object)[codes]
        typed_numbers &= not any(
            isinstance(v, str) and re.fullmatch(r"\s*\d+[.,][\d.,]+\s*", v) for v in values
        )
    rows = pd.RangeIndex(top + 1, top + 1 + len(grid))
    return Sheet(sheet.name, pd.DataFrame(columns, index=rows, dtype=object), typed_numbers)


def _text(value: object, timed: bool) -> str:
    """Return a cell as text. With `timed`, the column has times of day, so a bare date gets 00:00:00."""
    if isinstance(value, float):
        return f"{value:.15g}"  # The digits that a spreadsheet shows.
    if isinstance(value, time):
        value = datetime.combine(date.min, value) - datetime.min
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        if moment.year > 1904:
            moment += timedelta(milliseconds=500)  # Times filled down a column drift to 06:59:59.999.
            return f"{moment:%Y-%m-%d %H:%M:%S}" if timed else f"{moment:%Y-%m-%d}"
        value = moment - datetime.combine(moment.date(), time()) or timedelta(days=1)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    return str(value)
