"""The Iowa Environmental Mesonet's ASOS download: a table of reports, decoded, raw or both."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from math import isnan
from pathlib import Path

import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.instants import parse_instants
from cgrdqn.inputs.tables.numbers import parse_plain
from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.inputs.tables.table import HEADER_ROWS, read_known_columns
from cgrdqn.inputs.weather.metar import HEADING, Metar, air_in, air_of, day_hour_minute

_MILE_M = 1609.344
_NAMES = {
    "station": "station( id)?",
    "time": "valid( utc)?|observation time",
    "miles": "vsby",
    "codes": "wxcodes|presentwx",
    "raw": "metar|raw text",
}
_HEADER = re.compile(
    r"(?i)(?=.*\b(valid|observation_time)\b)(?=.*[,;|\t]).*\b(station|vsby|metar|raw_text)\b"
)


def is_table(text: str) -> bool:
    return any(_HEADER.match(line[:2_000]) for line in text[:100_000].split("\n")[:HEADER_ROWS])


def metars_in_table(path: Path, order: DateOrder | None, skipped: dict[str, list[int]]) -> Iterator[Metar]:
    """Yield a METAR for each row, from its decoded columns, or from its raw text where those are empty."""
    cells, named = read_known_columns(path, _NAMES)
    if "time" not in named:
        raise InputError("it has no column 'valid', the time in UTC")
    if "raw" not in named and not {"miles", "codes"} <= named.keys():
        raise InputError("it needs the column 'metar', or both 'vsby' and 'wxcodes'. Download it with them")
    station, miles, codes, raw = (
        cells[named[role]] if role in named else pd.Series("", cells.index)
        for role in ("station", "miles", "codes", "raw")
    )
    time_s, visibility_m = parse_instants(cells[named["time"]], order), parse_plain(miles) * _MILE_M
    for row, name, seconds, metres, code, text in zip(
        cells.index, station, time_s.tolist(), visibility_m.tolist(), codes, raw, strict=True
    ):
        if isnan(seconds):
            skipped.setdefault("no readable time", []).append(row)
            continue
        raw_metar = " ".join(text.upper().replace("=", " ").split())
        heading = HEADING.search(raw_metar)
        air = (
            air_of(metres, " ".join(code.upper().split())) if "codes" in named and not isnan(metres) else None
        )
        if heading and not air:
            air = air_in(raw_metar[heading.end() :])
        name = name.strip().upper() or (heading[1] if heading else "")
        when = day_hour_minute(heading) if heading else None
        yield Metar(row, name, datetime.fromtimestamp(seconds, UTC), when, air)
