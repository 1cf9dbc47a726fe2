"""Reads a file of airport weather, raw METAR or Iowa Mesonet CSV, into one station's observations."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BytesIO, TextIOWrapper
from pathlib import Path

from cgrdqn.errors import InputError, naming
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.inputs.tables.loading import load
from cgrdqn.inputs.weather.dates import bare_times, stamped_times
from cgrdqn.inputs.weather.lines import metars_in_lines
from cgrdqn.inputs.weather.metar import Air, Metar
from cgrdqn.inputs.weather.options import WeatherOptions
from cgrdqn.inputs.weather.table import is_table, metars_in_table

MAX_BYTES = 100_000_000
MAX_LINES = 500_000


@dataclass(frozen=True)
class Observations:
    station: str
    air: dict[datetime, Air]
    """By time in UTC, oldest first."""
    form: str
    month: str | None
    """The earliest METAR's month, given or assumed, if the file has no dates."""
    skipped: dict[str, list[int]]
    """Row numbers by reason."""
    notes: list[str]

    @property
    def start(self) -> datetime:
        return next(iter(self.air))

    @property
    def end(self) -> datetime:
        return next(reversed(self.air))

    @property
    def skipped_rows(self) -> int:
        return sum(map(len, self.skipped.values()))


def read_weather(
    path: Path, options: WeatherOptions | None = None, now: datetime | None = None
) -> Observations:
    """Return one station's observations. Raise InputError, naming the file, if it cannot be read so."""
    with naming(path):
        return _read(load(path, MAX_BYTES), options or WeatherOptions(), now or datetime.now(UTC))


def _read(data: bytes, options: WeatherOptions, now: datetime) -> Observations:
    try:
        text = TextIOWrapper(BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"not UTF-8 text (at byte {error.start}). Save it as UTF-8") from None
    if not text.strip():
        raise InputError("it is empty")
    if text.count("\n") + text.count("=") > MAX_LINES:
        raise InputError(f"it is over the limit of {MAX_LINES:,} lines; keep one station, or fewer years")
    skipped: dict[str, list[int]] = {}
    if is_table(text):
        form, all_metars = "Iowa Mesonet CSV", list(metars_in_table(data, options.date_order, skipped))
    else:
        form, all_metars = "raw METAR", list(metars_in_lines(text, skipped))
    if not all_metars:
        raise InputError(
            f"found no report ({_causes(skipped)}). Expected lines such as 'KJFK 010451Z 18035KT 8SM -RA', "
            "or a table with the columns 'valid', and 'vsby' or 'metar'"
        )
    station = _station(all_metars, options.station)
    metars = [metar for metar in all_metars if metar.station == station]
    notes = [f"{len(all_metars) - len(metars):,} reports of other stations are left out."] * (
        metars != all_metars
    )

    month = None
    if any(metar.stamp for metar in metars):
        times = stamped_times(metars)
    else:
        times, month = bare_times(metars, options.month, now)
        if not options.month:
            notes.append(
                f"The reports give no month, so they are taken as recent, from {month}. "
                "If they are not, give --month YYYY-MM."
            )
    usable: dict[datetime, tuple[int, Air]] = {}
    for metar, time in zip(metars, times, strict=True):
        if not time:
            skipped.setdefault("its day and time do not fit its date", []).append(metar.row)
        elif not metar.air:
            skipped.setdefault("no visibility", []).append(metar.row)
        else:
            if time in usable:
                skipped.setdefault("a later report has the same time", []).append(usable[time][0])
            usable[time] = metar.row, metar.air
    if not usable:
        raise InputError(f"no report can be used ({_causes(skipped)})")
    return Observations(station, {t: usable[t][1] for t in sorted(usable)}, form, month, skipped, notes)


def _station(metars: list[Metar], wanted: str | None) -> str:
    stations = [station for station, _ in Counter(metar.station for metar in metars).most_common()]
    if wanted is None:
        if len(stations) > 1:
            raise InputError(f"it holds the stations {quoted(*stations)}; choose one with --station")
        return stations[0]
    wanted = wanted.strip().upper()
    for name in (wanted, wanted.removeprefix("K"), f"K{wanted}"):  # The Mesonet writes KJFK as JFK.
        if name in stations:
            return name
    raise InputError(f"--station: it holds no {quoted(wanted)}, only {quoted(*stations)}")


def _causes(skipped: dict[str, list[int]]) -> str:
    return "; ".join(f"row {rows[0]}: {reason}" for reason, rows in skipped.items()) or "only comments"
