"""The days of counts that have no column of whole dates."""

from datetime import date

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.column_roles import ColumnRoles
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.tables.cells import distinct, quoted, unpacked
from cgrdqn.inputs.tables.codes import examples, factorize, pair
from cgrdqn.inputs.tables.table import Table
from cgrdqn.inputs.tables.times import DAY_S, WRITTEN_DATE, parse_stamps, to_datetime
from cgrdqn.model.arrays import Floats


def joined_days(cells: pd.DataFrame) -> Floats:
    """Return each row's midnight in seconds since 1970, from columns of year, and any month and day."""
    codes = np.zeros(len(cells), np.int64)
    for _, column in cells.items():
        codes = factorize(pair(codes, distinct(column)[0]))[0]
    dates = unpacked(cells.iloc[examples(codes)]).to_numpy()
    texts = pd.Series(["/".join([*parts, "1", "1"][:3]) for parts in dates], dtype=object)
    texts = texts.str.replace(r"[.,]0+\b", "", regex=True)  # A column with gaps is often saved as 2021.0.
    # A year of two digits would pass for a day.
    return parse_stamps(texts.str.replace(r"^\s*(\d\d)\s*/", r"20\1/", regex=True), None).day_s[codes]


def given_day_s(table: Table, roles: ColumnRoles, options: CountOptions) -> float:
    """Return the midnight of --date. Without it, raise InputError, naming any date in the title."""
    if options.date:
        return (options.date - date(1970, 1, 1)).days * DAY_S
    cells = table.cells
    problem = f"found no dates among {quoted(*cells.columns, most=6)}"
    if Role.YEAR in roles.columns and not (roles.intervals or Role.TIME in roles.columns):
        raise InputError(
            f"{problem}, only years or months, so a count may be a daily mean or a total; "
            "give --interval-min 1440 for a day's, 43830 for a month's or 525960 for a year's, "
            "or name the dates with --column date=NAME"
        )
    # It is only offered, since a date in a title may be that of printing.
    for text in (*cells.columns, *table.title, table.sheet or ""):
        if (found := WRITTEN_DATE.search(text)) and (day := _day(found[0], options)):
            raise InputError(f"{problem}; if all were counted on {quoted(found[0])}, give --date {day}")
    raise InputError(
        f"{problem}; name them with --column date=NAME, or give one for all with --date YYYY-MM-DD"
    )


def _day(text: str, options: CountOptions) -> date | None:
    try:
        (day_s,) = parse_stamps(pd.Series([text.replace("_", "-")], dtype=object), options.date_order).day_s
    except InputError:  # It may be day first or month first.
        return None
    return None if np.isnan(day_s) else to_datetime(day_s).date()
