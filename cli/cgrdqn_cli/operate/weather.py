"""cgrdqn weather: gives a live fleet the latest observation."""

import sys
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn.inputs.weather.options import WeatherOptions
from cgrdqn.model.settings import Weather
from cgrdqn_cli.count_options import DateOrderOption
from cgrdqn_cli.data_options import MonthOption, StationOption
from cgrdqn_cli.remote import LOCAL_URL, FleetOption, UrlOption, connect
from cgrdqn_cli.terminal import JsonFlag, local, notes, print_json, print_line, printable, results

if TYPE_CHECKING:
    from cgrdqn.inputs.weather.metar import Air
    from cgrdqn.inputs.weather.reader import Observations


def weather(
    file: Annotated[
        Path,
        typer.Argument(help="METAR lines or an Iowa Mesonet file; - for standard input.", metavar="FILE"),
    ],
    fleet: FleetOption,
    station: StationOption = None,
    month: MonthOption = None,
    date_order: DateOrderOption = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Send a fleet the latest observation in a weather file, and warn if that is stale."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.fleets import WEATHER_STALE_S, WeatherReport

    client, path = connect(url), f"{fleet_path(fleet)}/weather"
    found = _read(file, WeatherOptions(station, month, date_order))
    air, age_s = found.air[found.end], (datetime.now(UTC) - found.end).total_seconds()
    report = WeatherReport(**dict(air.weather), observed_at=found.end)
    client.repeatable("PUT", path, report, Weather)

    # Cron mails whatever is on standard error, so write there only if something is wrong.
    is_stale = age_s > WEATHER_STALE_S
    if found.skipped_rows:
        print_line(f"Rows skipped: {found.skipped_rows:,}. `cgrdqn inspect weather` says why.", notes)
    if is_stale:
        age = f"{age_s / 3600:.1f} hours" if age_s < 2 * 86_400 else f"{age_s / 86_400:,.0f} days"
        notes.print(
            f"warning: the weather is stale: the latest observation is {age} old. "
            "The fleet uses it, and is flagged until a newer one comes.",
            soft_wrap=True,
        )
    if as_json:
        sent = {"fleet": fleet, "station": found.station, "observed_at": found.end.isoformat()}
        print_json(sent | asdict(air) | {"stale": is_stale, "notes": found.notes})
    else:
        line = f"Fleet {fleet} now has {found.station}'s weather of {local(found.end)}: {in_words(air)}."
        results.print(printable(line), *found.notes, sep="\n", soft_wrap=True)


def in_words(air: "Air") -> str:
    falling = f"{'rain' if air.rain else 'snow or ice'}, taken as {air.precipitation_mm_h:g} mm/h"
    parts = [f"visibility {air.visibility_m:,.0f} m", *["fog"] * air.fog]
    return ", ".join([*parts, falling if air.precipitation_mm_h else "dry"])


def _read(file: Path, options: WeatherOptions) -> "Observations":
    from cgrdqn.inputs.weather.reader import MAX_BYTES, read_weather

    if str(file) != "-":
        return read_weather(file, options)
    with TemporaryDirectory() as folder:
        copy = Path(folder) / "piped"
        copy.write_bytes(sys.stdin.buffer.read(MAX_BYTES + 1))
        try:
            return read_weather(copy, options)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), "standard input")) from None
