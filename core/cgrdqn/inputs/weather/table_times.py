"""The times of a weather table in UTC, from whatever zone its header names."""

import re
from datetime import tzinfo

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import matches, quoted
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.instants import parse_instants
from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.inputs.tables.table import Table
from cgrdqn.inputs.tables.zones import stated_zone, zone_lines
from cgrdqn.model.arrays import Floats

_WITH_OFFSET = r".*:\d\d(?:[.,]\d+)? ?(?:[ap]m ?)?(?:z|utc|gmt|(?:utc|gmt)?[-+]\d\d?(?::?\d\d)?)"
# CST is in China too, and EST is often written all year, so such names give no offset.
_LOOSE_ZONE = re.compile(
    r"(?i:time ?_?zone|local|\btz\b)|(?<![A-Za-z])(?:[A-Z]{1,3}[SDE]T|MES?Z|[a-z][sd]t$)\b"
)


def utc_times_s(
    table: Table, column: str, station: pd.Series, order: DateOrder | None, is_checked: bool
) -> Floats:
    """Return seconds since 1970, NaN where unreadable.

    With `is_checked`, each row's report has its own time in UTC, so the zone need not be known.
    """
    cells = table.cells[column]
    time_s, bare = parse_instants(cells, order), ~matches(cells, _WITH_OFFSET)
    if not (bare := bare & np.isfinite(time_s)).any():
        return time_s
    zone_columns = [name for name in table.cells.columns if is_named(name, "tz(name)?|time ?zone")]
    written = {value.strip() for name in zone_columns for value in table.cells[name].unique()} - {""}
    if len(written) > 1 and not is_checked:
        raise InputError(
            f"its times are in the zones {quoted(*sorted(written))}; keep one, or write them in UTC"
        )
    hints = [
        cells[bare].iloc[0],
        *(f"time zone {each}" for each in written),
        column,
        *zone_lines(table.title),
    ]
    if zone := stated_zone(hints):
        time_s[bare] = _from_zone(time_s[bare], station.to_numpy()[bare], zone)
    elif not is_checked and (loose := next(filter(_LOOSE_ZONE.search, hints), None)):
        raise InputError(
            f"{quoted(loose)} does not say how far its times are from UTC; "
            "put a line such as '# Time zone: America/Chicago' or '# Time zone: UTC-6' above the header"
        )
    return time_s


def _from_zone(local_s: Floats, station: np.ndarray, zone: tzinfo) -> Floats:
    """Return the times in UTC. Of an hour that the clocks repeat, the rows' order tells the second pass."""
    oldest_first = slice(None, None, 1 if local_s[0] <= local_s[-1] else -1)
    local, stations = pd.Series(local_s[oldest_first]), station[oldest_first]
    second_pass = local <= local.groupby(stations).cummax().groupby(stations).shift()
    times = pd.DatetimeIndex(pd.to_datetime(local, unit="s"))
    zoned = times.tz_localize(zone, ambiguous=~second_pass.to_numpy(), nonexistent="NaT")
    return np.asarray((zoned - pd.Timestamp(0, tz="UTC")).total_seconds(), np.float64)[oldest_first]
