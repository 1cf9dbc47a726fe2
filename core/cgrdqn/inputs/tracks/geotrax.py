"""Geo-trax's georeferenced trajectories: a CSV row for each vehicle in each video frame."""

import re

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import distinct, quoted
from cgrdqn.inputs.tables.instants import parse_instants
from cgrdqn.inputs.tables.numbers import parse_plain
from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.inputs.tables.table import Table
from cgrdqn.inputs.tables.times import DAY_S
from cgrdqn.inputs.tracks.samples import BREAK_S, Clock, Samples
from cgrdqn.model.arrays import Floats

_NEEDED = {
    "Vehicle_ID": "vehicle ?id",
    "Timestamp": "time ?stamp|local ?time",
    "Latitude": "latitude|lat",
    "Longitude": "longitude|lon",
}
NAMES = _NEEDED | {"Vehicle_Speed": "vehicle ?speed( km ?h)?", "Vehicle_Class": "vehicle ?class"}
_ABSOLUTE = re.compile(r"(?i):\d\d([.,]\d+)? ?(z|utc|gmt|[-+]\d\d)|^\d{10}(\d{3})?([.,]\d+)?$")
"""A time with an offset, or Unix time."""
_CLASSES = {"0": "car", "1": "bus", "2": "truck", "3": "motorcycle"}


def geotrax_samples(table: Table, date_order: DateOrder | None) -> Samples:
    cells, named = table.cells, table.columns_named(NAMES)
    if missing := [role for role in _NEEDED if role not in named]:
        raise InputError(
            f"it is not SUMO FCD, and as Geo-trax CSV it lacks {quoted(*missing)}; "
            f"its columns are {quoted(*cells.columns)}"
        )
    column = {role: cells[named[role]] if role in named else pd.Series("", cells.index) for role in NAMES}
    vehicle, ids = distinct(column["Vehicle_ID"])
    kind, classes = distinct(column["Vehicle_Class"])
    kinds = [_CLASSES.get(name.removesuffix(".0"), name) for name in classes]
    time_s, clock = _times_s(column["Timestamp"], date_order)
    return Samples(
        form="Geo-trax CSV",
        ids=list(ids),
        kinds=[kinds[code] for code in kind[np.unique(vehicle, return_index=True)[1]]],
        vehicle=vehicle,
        row=cells.index.to_numpy(np.int64),
        time_s=time_s,
        position=np.column_stack([parse_plain(column["Latitude"]), parse_plain(column["Longitude"])]),
        speed_m_s=parse_plain(column["Vehicle_Speed"]) / 3.6,
        clock=clock,
    )


def _times_s(cells: pd.Series, order: DateOrder | None) -> tuple[Floats, Clock]:
    try:
        time_s = parse_instants(cells, order, needs_date=False)
    except InputError:  # Day or month first: for the time between frames, either will do.
        return parse_instants(cells, DateOrder.DAY_FIRST, needs_date=False), "unclear date"
    if not (dated := np.flatnonzero(time_s > DAY_S)).size:
        return _past_midnight(time_s), "time of day"
    return time_s, "utc" if _ABSOLUTE.search(cells.iloc[dated[0]].strip()) else "local"


def _past_midnight(time_s: Floats) -> Floats:
    """Return times of day, counted on past 24:00 if the recording runs through midnight."""
    times_s = np.unique(time_s[~np.isnan(time_s)])
    gaps_s = np.diff(times_s)
    if not (gaps_s > BREAK_S).any() or times_s[0] + DAY_S - times_s[-1] > BREAK_S:
        return time_s
    return np.where(time_s <= times_s[gaps_s.argmax()], time_s + DAY_S, time_s)
