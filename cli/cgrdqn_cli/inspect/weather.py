"""cgrdqn inspect weather: how a weather file is read."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.inputs.weather.options import WeatherOptions
from cgrdqn_cli.count_options import DateOrderOption
from cgrdqn_cli.data_options import MonthOption, StationOption
from cgrdqn_cli.operate.weather import in_words
from cgrdqn_cli.reading_summary import print_reading
from cgrdqn_cli.terminal import JsonFlag, notes, print_json

if TYPE_CHECKING:
    from cgrdqn.inputs.weather.metar import Air
    from cgrdqn.inputs.weather.reader import Observations


def weather(
    file: Annotated[Path, typer.Argument(help="Raw METAR lines, or an Iowa Mesonet file.", metavar="FILE")],
    station: StationOption = None,
    month: MonthOption = None,
    date_order: DateOrderOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the observations in a weather file, and the rows skipped."""
    from cgrdqn.inputs.weather.reader import read_weather

    found = read_weather(file, WeatherOptions(station, month, date_order))
    if not as_json:
        print_reading(_facts(found), found.skipped, found.notes)
        return
    for note in found.notes:
        notes.print(note, soft_wrap=True)
    print_json(
        {
            "station": found.station,
            "format": found.form,
            "start": found.start.isoformat(),
            "end": found.end.isoformat(),
            "skipped_rows": found.skipped_rows,
            "skipped": found.skipped,
            "notes": found.notes,
            "observations": [{"time": time.isoformat()} | asdict(air) for time, air in found.air.items()],
        }
    )


def _facts(found: "Observations") -> dict[str, str]:
    air = found.air.values()
    fog, rain = sum(each.fog for each in air), sum(each.rain for each in air)
    other = sum(each.precipitation_mm_h > 0 and not each.rain for each in air)
    visibility_m = [each.visibility_m for each in air]
    return {
        "format": found.form,
        "station": found.station or "not named",
        "period": f"{found.start:%Y-%m-%d %H:%M} to {found.end:%Y-%m-%d %H:%M} UTC",
        "observations": f"{len(air):,}: {fog:,} with fog, {rain:,} with rain, {other:,} with snow or ice",
        "visibility": f"{min(visibility_m):,.0f} to {max(visibility_m):,.0f} m",
        "wind": _extent([each.wind_m_s for each in air], "m/s"),
        "gusts": _extent([each.gust_m_s for each in air], "m/s"),
        "temperature": _extent([each.temperature_c for each in air], "C"),
        "latest": ", ".join([in_words(found.air[found.end]), *_wind_in_words(found.air[found.end])]),
    }


def _extent(values: list[float | None], unit: str) -> str:
    if not (known := [value for value in values if value is not None]):
        return "not reported"
    return f"{min(known):.1f} to {max(known):.1f} {unit}, in {len(known):,} of {len(values):,} observations"


def _wind_in_words(air: "Air") -> list[str]:
    forms = {"wind {:.1f} m/s": air.wind_m_s, "from {:03.0f} deg": air.wind_from_deg}
    forms |= {"gusting {:.1f} m/s": air.gust_m_s}
    return [form.format(value) for form, value in forms.items() if value is not None]
