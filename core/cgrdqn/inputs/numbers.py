"""Numbers as people write them: with decimal commas, and with separators between thousands."""

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.count_options import DecimalMark
from cgrdqn.inputs.table import distinct, quoted
from cgrdqn.model.arrays import Floats


def parse_plain(cells: pd.Series) -> Floats:
    """Numbers too small to have thousands, so that either mark is a decimal mark. NaN where unreadable."""
    codes, values = distinct(cells)
    return _to_floats(values.str.normalize("NFKC").str.replace(",", "."))[codes]


def parse_numbers(cells: pd.DataFrame, decimal: DecimalMark | None, others: DecimalMark | None) -> Floats:
    """[rows, columns], NaN where unreadable. `others` is the mark that the rest of the file uses."""
    codes, written = distinct(cells.to_numpy())
    values = written.str.normalize("NFKC").str.replace(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))", "", regex=True)
    point, comma = _to_floats(_without(values, ",")), _to_floats(_without(values, ".").str.replace(",", "."))
    if decimal is None:
        only_point, only_comma = (~np.isnan(a) & np.isnan(b) for a, b in ((point, comma), (comma, point)))
        either = np.abs(point - comma) > 0
        if not either.any():
            return np.where(np.isnan(point), comma, point)[codes].reshape(cells.shape)
        if only_point.any() != only_comma.any():
            decimal = DecimalMark.POINT if only_point.any() else DecimalMark.COMMA
        elif others and (point if others is DecimalMark.POINT else comma)[either].min() >= 1000:
            decimal = others  # Trusted only where it makes whole numbers, which counts nearly always are.
        else:
            row, column = divmod(int(either[codes].argmax()), cells.shape[1])
            raise InputError(
                f"row {cells.index[row]}, column {quoted(cells.columns[column])}: "
                f"{quoted(written[either].iloc[0])} may hold thousands or decimals; "
                "name the decimal mark with --decimal point or --decimal comma"
            )
    return (point if decimal is DecimalMark.POINT else comma)[codes].reshape(cells.shape)


def _without(values: pd.Series, thousands: str) -> pd.Series:
    """Drops the separator where it parts groups of three digits, and blanks values that have it elsewhere."""
    grouped = values.str.fullmatch(rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+(?:[^{thousands}\d]\d+)?")
    valid = grouped | ~values.str.contains(thousands, regex=False)
    return values.str.replace(thousands, "").where(valid, "")


def _to_floats(values: pd.Series) -> Floats:
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)
