"""A city's own count file, as the hourly volumes that a report is compared with."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError, naming
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.flows import counted_readings
from cgrdqn.inputs.counts.movements import read_movements
from cgrdqn.inputs.counts.options import CountOptions
from cgrdqn.inputs.counts.parsing import Parsed, load_table, parse_counts
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.times import HOUR_S

TOTAL = "total"


@dataclass(frozen=True)
class ReferenceSite:
    id: str
    position: tuple[float, float] | None
    hours: pd.DataFrame
    """By local start: `total`, and any approaches and movements. NaN unless the whole hour was counted."""
    notes: list[str]
    """On how its file was read."""


def read_reference(path: Path, options: CountOptions = CountOptions()) -> list[ReferenceSite]:  # noqa: B008
    """Return the hourly volumes of each site in any count file. Raise InputError if it has no whole hour."""
    with naming(path):
        table = load_table(path, options)
        parsed = parse_counts(table, options)
        has_movements = any(is_named(name, names.TURNING) for name in table.cells.columns)
        counts = None if has_movements else _streams(parsed)
    if counts is None:
        counts = _movements(read_movements(path, options))
    positions = dict(zip(parsed.rows.site_ids, parsed.position.tolist(), strict=True))
    skipped = (f"Rows skipped ({reason}): {len(rows):,}." for reason, rows in parsed.rows.skipped.items())
    sites, notes = [], [*parsed.rows.notes, *skipped]
    for site, own in counts.groupby("site"):
        lat, lon = positions[str(site)]
        hours = _with_sums(_whole_hours(own), has_movements)
        sites.append(ReferenceSite(str(site), None if np.isnan(lat) else (lat, lon), hours, notes))
    if not parsed.rows.times.has_clock or all(site.hours.empty for site in sites):
        raise InputError(
            f"{path}: it has no clock hour that was counted throughout, and GEH needs hourly volumes"
        )
    return sites


def _streams(parsed: Parsed) -> pd.DataFrame:
    readings = counted_readings(parsed.rows, parsed.roles, parsed.readings)
    row, column = np.nonzero(~np.isnan(readings.vehicles))
    return pd.DataFrame(
        {
            "site": np.array(parsed.rows.site_ids, object)[readings.site[row]],
            "part": readings.stream[row],
            "start_s": readings.time_s[row] + readings.offset_s[column],
            "length_s": readings.interval_s[row],
            "vehicles": readings.vehicles[row, column],
        }
    )


def _movements(movements: pd.DataFrame) -> pd.DataFrame:
    counts = movements.reset_index().melt(["site", "start", "end"], var_name="part", value_name="vehicles")
    return counts.assign(
        start_s=(counts["start"] - pd.Timestamp(0)) // pd.Timedelta(seconds=1),
        length_s=(counts["end"] - counts["start"]).dt.total_seconds(),
    ).dropna()


def _whole_hours(counts: pd.DataFrame) -> pd.DataFrame:
    """Return one site's vehicles by hour and part. Counts that run over an hour's end are not split."""
    inside = counts[counts["start_s"] % HOUR_S + counts["length_s"] <= HOUR_S]
    hour = pd.to_datetime(inside["start_s"] // HOUR_S * HOUR_S, unit="s")
    sums = inside.groupby([hour, "part"])[["length_s", "vehicles"]].sum()
    return sums["vehicles"].where(sums["length_s"] == HOUR_S).unstack()


def _with_sums(parts: pd.DataFrame, are_movements: bool) -> pd.DataFrame:
    sums = {TOTAL: parts.sum(axis=1, skipna=False)}
    if not are_movements:
        return pd.DataFrame(sums).dropna()
    for approach in {code[:2] for code in parts.columns}:
        sums[approach] = parts.filter(regex=f"^{approach}").sum(axis=1, skipna=False)
    return parts.assign(**sums).dropna(how="all")
