"""A new survey: what its options leave out, and the scenario file that holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from cgrdqn.errors import InputError, describe_invalid
from cgrdqn.model.presets import PresetName
from cgrdqn.model.settings import MAX_SITES
from cgrdqn.model.survey import Dock, Survey
from cgrdqn.scenario_builder.candidates import Candidate
from cgrdqn.scenario_builder.stationing import HEAD, ranked_with_position, site_table
from cgrdqn.world.data_files import SurveyTable, WeatherFile, path_from
from cgrdqn.world.weather_replay import WeatherReplay

DEFAULT_PRESET: PresetName = "dock3"
_PEAKS = ("07:00-09:00", "16:00-18:00")
_WORKING_DAYS = 5
_SITES_HEAD = (
    "# Sites, busiest first. hourly_vph is the typical day from midnight on, in vehicles an hour.\n\n"
)


@dataclass(frozen=True)
class SurveyChoice:
    today: date
    keys: Mapping[str, object] = field(default_factory=dict)
    """Those of [survey] that the user gave."""
    preset: PresetName = DEFAULT_PRESET
    docks: Sequence[Dock] = ()

    def table(self, weather: WeatherFile | None = None) -> SurveyTable:
        """Return the survey. By default it is both peaks, from a Monday to Friday."""
        usual = {"start": self._monday(weather), "days": _WORKING_DAYS, "windows": _PEAKS}
        try:
            return SurveyTable.model_validate(usual | dict(self.keys))
        except ValidationError as error:
            raise InputError(f"the survey: {describe_invalid(error.errors())}") from None

    def _monday(self, weather: WeatherFile | None) -> date:
        """Return the next Monday, or that of the first week in the weather record."""
        if not weather:
            return self.today + timedelta(days=7 - self.today.weekday())
        starts_s = WeatherReplay(weather, 0, 0).record.starts_s
        first, last = (datetime.fromtimestamp(at, weather.timezone or UTC).date() for at in starts_s[[0, -1]])
        monday = first + timedelta(days=-first.weekday() % 7)
        return monday if monday <= last else monday - timedelta(weeks=1)


def is_on_weekdays(survey: Survey) -> bool:
    return all(day.weekday() < _WORKING_DAYS for day in survey.dates)


def in_words(survey: Survey) -> str:
    first, last, days = survey.dates[0], survey.dates[-1], len(survey.dates)
    when = f"{first:%a %Y-%m-%d}" + (f" to {last:%a %Y-%m-%d} ({days} days)" if days > 1 else "")
    how = f"for {100 * survey.share:g}% of each hour" if survey.share < 1 else "without a break"
    how = f"once, for {survey.once_min:g} min" if survey.once_min else how
    return f"{', '.join(survey.windows)}, {when}, each site {how}"


def survey_tables(choice: SurveyChoice, survey: SurveyTable, out: Path) -> dict[str, Any]:
    """Return the [survey] and [[docks]] of a scenario file at `out`."""
    keys = survey.model_dump(exclude_unset=True, exclude_none=True)
    if survey.zones:
        keys["zones"] = path_from(out.resolve().parent, survey.zones)
    docks = {"docks": [dock.model_dump() for dock in choice.docks]} if choice.docks else {}
    return {"survey": keys} | docks


def survey_text(
    sites: Sequence[Candidate], choice: SurveyChoice, survey: SurveyTable, out: Path, tables: str
) -> str:
    """Return a scenario that surveys every site that has a position. `tables` is TOML to put first."""
    placed = ranked_with_position(sites)
    if len(placed) > MAX_SITES:
        raise InputError(f"it has {len(placed):,} sites, and a survey can have {MAX_SITES:,}")
    listed = tomlkit.aot()
    listed.extend(map(site_table, placed))
    flying = tomlkit.dumps({"airframe": {"preset": choice.preset}} | survey_tables(choice, survey, out))
    return f"{HEAD}{tables}{flying}\n{_SITES_HEAD}{tomlkit.dumps({'sites': listed})}"
