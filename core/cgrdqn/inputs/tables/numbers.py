"""Numbers as people write them: with decimal commas, and with separators between thousands."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import distinct, quoted
from cgrdqn.inputs.tables.options import DecimalMark
from cgrdqn.model.arrays import Floats, Ints


def parse_plain(cells: pd.Series) -> Floats:
    """Return numbers written without thousands separators, with either decimal mark. NaN if unreadable."""
    codes, values = distinct(cells)
    return _to_floats(values.str.normalize("NFKC").str.replace(",", "."))[codes]


def usual_mark(separator: str, degrees: Iterable[str]) -> DecimalMark | None:
    """Return the decimal mark that a file's latitudes or its separator imply."""
    written = "".join(degrees)
    if "," in written:
        return DecimalMark.COMMA
    return DecimalMark.POINT if "." in written or separator == "," else None


def parse_numbers(
    cells: pd.DataFrame,
    decimal: DecimalMark | None,
    others: DecimalMark | None,
    whole: bool = True,
    within: tuple[float, float] = (-np.inf, np.inf),
) -> Floats:
    """Return the cells as numbers, [rows, columns], NaN where unreadable or not `within`.

    `others` is the decimal mark of the rest of the file. `whole` says that the numbers are counts.
    """
    columns = [_compact(*distinct(column)) for _, column in cells.items()]
    shared, written = distinct(np.concatenate([values for _, values in columns]))
    lookups = np.split(shared, np.cumsum([len(values) for _, values in columns])[:-1])
    values = written.str.normalize("NFKC").str.replace(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))", "", regex=True)
    point, comma = _to_floats(_without(values, ",")), _to_floats(_without(values, ".").str.replace(",", "."))
    if decimal is None and (either := np.abs(point - comma) > 0).any():
        only_point, only_comma = (
            (~np.isnan(a) & np.isnan(b)).any() for a, b in ((point, comma), (comma, point))
        )
        if only_point != only_comma:
            decimal = DecimalMark.POINT if only_point else DecimalMark.COMMA
        elif others and not (
            whole and ((point if others is DecimalMark.POINT else comma)[either] < 1000).any()
        ):
            decimal = others  # For counts it is trusted only where it makes whole numbers.
        else:
            doubts = [either[lookup[codes]] for (codes, _), lookup in zip(columns, lookups, strict=True)]
            row, column = min((int(each.argmax()), place) for place, each in enumerate(doubts) if each.any())
            raise InputError(
                f"row {cells.index[row]}, column {quoted(cells.columns[column])}: "
                f"{quoted(columns[column][1][columns[column][0][row]])} may hold thousands or decimals; "
                "name the decimal mark with --decimal point or --decimal comma"
            )
    meant = {
        DecimalMark.POINT: point,
        DecimalMark.COMMA: comma,
        None: np.where(np.isnan(point), comma, point),
    }
    numbers = np.where((within[0] <= meant[decimal]) & (meant[decimal] <= within[1]), meant[decimal], np.nan)
    result = np.empty(cells.shape, order="F")
    for place, ((codes, _), lookup) in enumerate(zip(columns, lookups, strict=True)):
        numbers[lookup].take(codes, out=result[:, place], mode="clip")
    return result


def _compact(codes: Ints, values: pd.Series) -> tuple[NDArray[Any], NDArray[Any]]:
    return codes.astype(np.min_scalar_type(len(values))), values.to_numpy()


def _without(values: pd.Series, thousands: str) -> pd.Series:
    """Remove the thousands separator, and blank any value that has it out of place."""
    grouped = values.str.fullmatch(rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+(?:[^{thousands}\d]\d+)?")
    valid = grouped | ~values.str.contains(thousands, regex=False)
    return values.str.replace(thousands, "").where(valid, "")


def _to_floats(values: pd.Series) -> Floats:
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)
