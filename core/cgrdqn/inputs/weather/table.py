"""The Iowa Environmental Mesonet's ASOS download: a table of reports, decoded, raw or both."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from math import isnan

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.numbers import parse_plain
from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.inputs.tables.table import HEADER_ROWS, Table, parse_known_columns
from cgrdqn.inputs.weather.metar import (
    HEADING,
    M_S_PER_UNIT,
    Metar,
    air_in,
    air_of,
    day_hour_minute,
    measures,
    measures_in,
)
from cgrdqn.inputs.weather.table_times import utc_times_s
from cgrdqn.model.arrays import Floats

_MILE_M = 1609.344
_NAMES = {
    "station": "station( id)?",
    "time": "(local )?valid( (?!to$|until$).*)?|observation time( .*)?",
    "miles": "vsby",
    "codes": "wxcodes|presentwx",
    "raw": "metar|raw text",
    "wind_kt": "sknt|wind speed kt",
    "wind_mph": "sped",
    "gust_kt": "gust( sknt)?|wind gust kt",
    "gust_mph": "gust mph",
    "from_deg": "drct|wind dir degrees",
    "celsius": "tmpc|temp c",
    "fahrenheit": "tmpf",
}
_HEADER = re.compile(
    r"(?i)(?=.*(?<![a-z])(valid|observation_time)(?![a-z]))(?=.*[,;|\t]).*\b(station|vsby|metar|raw_text)\b"
)


def is_table(text: str) -> bool:
    return any(_HEADER.match(line[:2_000]) for line in text[:100_000].split("\n")[:HEADER_ROWS])


def metars_in_table(data: bytes, order: DateOrder | None, skipped: dict[str, list[int]]) -> Iterator[Metar]:
    """Yield a METAR for each row, from its decoded columns and its raw text, either of which may be empty."""
    table = parse_known_columns(data, _NAMES.values())
    cells, named = table.cells, table.columns_named(_NAMES)
    if "time" not in named:
        raise InputError("it has no column 'valid', the time in UTC")
    if "raw" not in named and not {"miles", "codes"} <= named.keys():
        raise InputError("it needs the column 'metar', or both 'vsby' and 'wxcodes'. Download it with them")
    station, miles, codes, raw = (
        cells[named[role]] if role in named else pd.Series("", cells.index)
        for role in ("station", "miles", "codes", "raw")
    )
    raw = raw.map(lambda text: " ".join(text.upper().replace("=", " ").split()))
    time_s = utc_times_s(table, named["time"], station, order, is_checked=all(map(HEADING.search, raw)))
    numbers = np.column_stack([time_s, parse_plain(miles) * _MILE_M, *_measures(table, named)]).tolist()
    for row, name, code, raw_metar, (seconds, metres, *decoded) in zip(
        cells.index, station, codes, raw, numbers, strict=True
    ):
        if isnan(seconds):
            skipped.setdefault("no readable time", []).append(row)
            continue
        heading = HEADING.search(raw_metar)
        air = (
            air_of(metres, " ".join(code.upper().split())) if "codes" in named and not isnan(metres) else None
        )
        body = raw_metar[heading.end() :] if heading else ""
        if air := air or air_in(body):
            # The report outranks the columns: the Mesonet has decoded "04015 KT" as 15 m/s.
            air = replace(air, **measures(*decoded) | measures_in(body))
        name = name.strip().upper() or (heading[1] if heading else "")
        when = day_hour_minute(heading) if heading else None
        yield Metar(row, name, datetime.fromtimestamp(seconds, UTC), when, air)


def _measures(table: Table, named: dict[str, str]) -> list[Floats]:
    """Return the columns' wind, gust, direction and temperature, in the units of `Air`. NaN where missing."""

    def column(role: str) -> Floats:
        return parse_plain(table.cells[named[role]]) if role in named else np.full(len(table.cells), np.nan)

    def either(first: Floats, second: Floats) -> Floats:
        return np.where(np.isnan(first), second, first)

    knot, mph = M_S_PER_UNIT["KT"], M_S_PER_UNIT["MPH"]
    return [
        either(column("wind_kt") * knot, column("wind_mph") * mph),
        either(column("gust_kt") * knot, column("gust_mph") * mph),
        column("from_deg"),
        either(column("celsius"), (column("fahrenheit") - 32) / 1.8),
    ]
