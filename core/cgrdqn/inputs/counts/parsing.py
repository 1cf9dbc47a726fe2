"""From a count file to its readings: the steps that every use of one shares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import passages, synchro
from cgrdqn.inputs.counts.column_roles import ColumnRoles, familiarity, find_column_roles, fit_as_counts
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.readings import local_readings
from cgrdqn.inputs.counts.rows import Rows, parse_rows
from cgrdqn.inputs.counts.sites import mean_positions
from cgrdqn.inputs.counts.streams import find_streams
from cgrdqn.inputs.counts.typical_day import Readings
from cgrdqn.inputs.tables.loading import load
from cgrdqn.inputs.tables.table import Table, parse_table
from cgrdqn.model.arrays import Floats

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Parsed:
    roles: ColumnRoles
    rows: Rows
    parts: list[str]
    """The columns that tell the parts of a site apart."""
    readings: Readings
    position: Floats
    """[sites, 2]"""
    interval_s: Floats
    """[sites]: the usual length of a count."""


def load_table(path: Path, options: CountOptions, progress: Progress = lambda _: None) -> Table:
    data = load(path)
    synchro.refuse_network(data[:10_000].replace(b"\0", b"").decode("ascii", "ignore"))
    table = parse_table(
        data,
        options.encoding,
        partial(familiarity, options=options),
        options.sheet,
        fit=partial(fit_as_counts, options=options),
        progress=lambda share: progress(0.6 * share),
    )
    synchro.refuse_network("\n".join([*table.title, " ".join(table.cells.columns)]))  # Saved as a workbook.
    return table


def parse_counts(table: Table, options: CountOptions, progress: Progress = lambda _: None) -> Parsed:
    roles = find_column_roles(table.cells, options)
    options = replace(options, interval_min=options.interval_min or synchro.stated_interval_min(table, roles))
    rows = parse_rows(table, roles, options)
    progress(0.7)
    if passages.is_per_vehicle(rows, roles):
        if not rows.times.has_clock:
            raise InputError(
                "each row is one vehicle, but has no time of day; name it with --column time=NAME"
            )
        passages.skip_repeats(rows, roles)
        stream, parts = rows.site, roles.columns.get(Role.PART, [])
    else:
        stream, parts = find_streams(rows, roles, options)
    if not rows.kept.any():
        causes = "; ".join(f"row {numbers[0]}: {reason}" for reason, numbers in rows.skipped.items())
        raise InputError(f"no row can be used ({causes})")
    progress(0.8)
    position = mean_positions(rows.site, len(rows.site_ids), rows.positions, rows.kept, options)
    readings, interval_s = local_readings(rows, stream, roles, position, options)
    return Parsed(roles, rows, parts, readings, position, interval_s)
