"""A column of dates with times, to the fraction of a second."""

import numpy as np
import pandas as pd

from cgrdqn.inputs.tables.cells import distinct
from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.inputs.tables.times import parse_stamps
from cgrdqn.model.arrays import Floats

_EPOCH = pd.Timestamp(0, tz="UTC")


def parse_instants(cells: pd.Series, order: DateOrder | None, *, needs_date: bool = True) -> Floats:
    """Return seconds since 1970, taken as UTC unless an offset is written. NaN where unreadable."""
    codes, values = distinct(cells)
    iso = values.where(values.str.match(r"(19|2[01])\d\d-\d\d-\d\d[ T]\d\d:"))
    parsed = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
    time_s = np.asarray((parsed - _EPOCH).dt.total_seconds(), np.float64)[codes]
    if (other := np.isnan(time_s)).any():
        day_s, clock_s, utc_offset_s = parse_stamps(cells[other], order)
        if not needs_date and other.all() and np.isnan(day_s).all():
            day_s[values.str.match(r"\d\d?:\d\d").to_numpy(bool)[codes]] = 0
        digits = values.str.extract(r":\d\d:\d\d[.,](\d+)", expand=False).fillna("0")
        clock_s -= np.nan_to_num(utc_offset_s)
        time_s[other] = day_s + clock_s + pd.to_numeric("0." + digits).to_numpy(float)[codes[other]]
    return time_s
