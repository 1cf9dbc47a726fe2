"""Reads a turning-movement count, such as a Synchro UTDF volume file, movement by movement."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError, naming
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.parsing import load_table, parse_counts
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.inputs.tables.columns import is_named, plain


def read_movements(path: Path, options: CountOptions = CountOptions()) -> pd.DataFrame:  # noqa: B008 (frozen)
    """Return the vehicles in each interval, with a column for each movement: NBL, NBT, NBR, SBL and so on.

    The index is `site`, `start` and `end`, in local time, with sites as `read_counts` names them. A movement
    without a value is NaN. Raise InputError, naming the file, if it is unreadable or has no such columns.
    """
    with naming(path):
        table = load_table(path, options)
        header = table.cells.columns
        if not (movements := tuple(name for name in header if is_named(name, names.TURNING))):
            raise InputError(f"found no movements, such as NBL or 'Northbound Left', among {quoted(*header)}")
        parsed = parse_counts(table, replace(options, columns={**options.columns, Role.COUNT: movements}))
    rows, readings = parsed.rows, parsed.readings
    row, first = np.unique(readings.row, return_index=True)
    start = pd.to_datetime(readings.time_s[first], unit="s")
    end = start + pd.to_timedelta(readings.interval_s[first], unit="s")
    site = np.array(rows.site_ids, object)[rows.site[row]]
    index = pd.MultiIndex.from_arrays([site, start, end], names=["site", "start", "end"])
    vehicles = pd.DataFrame(rows.vehicles[row], index, list(map(_code, movements)))
    return vehicles.groupby(level=index.names).sum(min_count=1)  # Rows of classes or lanes add up.


def _code(name: str) -> str:
    """Return NBL for "Northbound Left", "nb l" and the like."""
    letters = re.sub(r"(?:orth|outh|ast|est) ?bound", "b", plain(name)).replace(" ", "")
    return letters[:3].upper() + ("2" if letters.endswith("2") else "")
