"""SUMO's floating car data as CSV, written by SUMO itself or by its xml2csv.py."""

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import blank, distinct, matches
from cgrdqn.inputs.tables.numbers import parse_plain
from cgrdqn.inputs.tables.table import Table
from cgrdqn.inputs.tracks.samples import Samples
from cgrdqn.inputs.tracks.sumo import is_in_metres, notes_on, parse_seconds

# Whether a name starts with its XML element's depends on --output.column-header.
NAMES = {"time": "(timestep )?time", "person": "person id"} | {
    name: f"(vehicle )?{name}" for name in ("id", "x", "y", "type", "speed", "lane", "edge", "tag")
}


def is_sumo(table: Table) -> bool:
    return table.columns_named(NAMES).keys() >= {"time", "id", "x", "y"}


def sumo_samples(table: Table) -> Samples:
    named = table.columns_named(NAMES)
    empty = pd.Series("", table.cells.index)
    cells = pd.DataFrame({role: table.cells[named[role]] if role in named else empty for role in NAMES})
    # SUMO itself puts persons in the vehicles' columns. They are on an edge where vehicles are on a lane.
    laneless = blank(cells["lane"])
    is_person = matches(cells["tag"], "person|container") | (
        laneless & ~blank(cells["edge"]) & ~laneless.all()
    )
    people = {*cells["id"][is_person], *cells["person"]} - {""}
    # A time without vehicles has a row too.
    time, times = distinct(cells["time"])
    steps_s = np.array([parse_seconds(text.replace(",", ".")) for text in times])
    is_vehicle = ~is_person & ~(blank(cells["id"]) & blank(cells["x"]))
    cells = cells[is_vehicle]
    if cells.empty:
        raise InputError("it holds no vehicle")

    (vehicle, ids), time_s = distinct(cells["id"]), steps_s[time[is_vehicle]]
    steps_s = steps_s[np.isfinite(steps_s)]
    position = np.column_stack([parse_plain(cells["y"]), parse_plain(cells["x"])])
    kinds = cells["type"].iloc[np.unique(vehicle, return_index=True)[1]].str.strip().tolist()
    return Samples(
        form="SUMO FCD",
        ids=list(ids),
        kinds=kinds,
        vehicle=vehicle,
        row=cells.index.to_numpy(np.int64),
        time_s=time_s,
        position=position,
        speed_m_s=parse_plain(cells["speed"]),
        in_metres=is_in_metres(vehicle, time_s, position),
        steps_s=(steps_s.min(), steps_s.max()) if len(steps_s) else (),
        notes=notes_on(len(people), kinds),
    )
