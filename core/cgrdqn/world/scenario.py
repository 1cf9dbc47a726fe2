"""The scenario file: a fleet, its sites, and the conditions that they fly in."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomlkit
from pydantic import AwareDatetime, Field, ValidationError, field_validator, model_validator

from cgrdqn.errors import InputError, describe_invalid, naming
from cgrdqn.files import parse_toml, read_text
from cgrdqn.model.energy import Airframe
from cgrdqn.model.settings import (
    AIR_FIELDS,
    ANY_CASE,
    MAX_DRONES,
    MAX_SITES,
    NOT_BOOLEAN,
    WEATHERS,
    Bearing,
    Celsius,
    ConfidenceTable,
    Frozen,
    Latitude,
    Longitude,
    Metres,
    Name,
    Percent,
    Rules,
    Sensors,
    Share,
    SlotSeconds,
    Watts,
    WeatherName,
    WindSpeed,
    at_most,
    refuse_repeats,
)
from cgrdqn.model.site import DEFAULT_TRAFFIC_VPH, Flow, WatchedSite
from cgrdqn.model.survey import Dock, check_docks
from cgrdqn.protocol.reports import DroneId
from cgrdqn.world.data_files import BUILT_IN_FOLDER, SurveyTable, TrackFile, WeatherFile, path_from
from cgrdqn.world.faults import Faults

FORMAT = 1
BUILT_IN = ("reference", "district", "city", "cameras", "harsh", "town")
_MAX_BYTES = 4_000_000


class Conditions(Frozen):
    """Each episode draws one of the weathers and one of the losses."""

    weather: Annotated[tuple[Annotated[WeatherName, ANY_CASE], ...], Field(min_length=1, fail_fast=True)] = (
        tuple(WEATHERS)
    )
    loss: Annotated[tuple[Share, ...], Field(min_length=1, fail_fast=True)] = (0, 0.05, 0.10, 0.15)
    start: AwareDatetime | None = None
    """With a start, the sun follows place and time, and the weather only says fog, rain or clear."""
    traffic_swing: Share = 0.6
    wind_m_s: WindSpeed | None = None
    """The mean at 10 m. It and the three below hold throughout, unless there is a weather file."""
    gust_m_s: WindSpeed | None = None
    wind_from_deg: Bearing | None = None
    temperature_c: Celsius | None = None

    @property
    def air(self) -> dict[str, float | None]:
        """Its wind and temperature, as fields of `Weather`."""
        return self.model_dump(include=set(AIR_FIELDS))

    @field_validator("weather", "loss", mode="before")
    @classmethod
    def _one_needs_no_brackets(cls, value: object) -> object:
        return value if isinstance(value, list | tuple) else [value]

    @model_validator(mode="after")
    def _start_is_in_range(self) -> Self:
        if self.start and not 1900 <= self.start.year <= 2200:
            raise ValueError("start must be between 1900 and 2200")
        return self


class Grid(Frozen):
    """Sites and stations that each episode lays out afresh."""

    sites: Annotated[int, Field(ge=1, le=MAX_SITES), NOT_BOOLEAN]
    drones: Annotated[int, Field(ge=1, le=MAX_DRONES), NOT_BOOLEAN]
    spacing_m: Metres = 200
    jitter_m: Metres = 40
    station_radius_m: Metres = 60
    traffic_vph: Flow = DEFAULT_TRAFFIC_VPH
    lat: Latitude = 52.4356
    lon: Longitude = 13.5434


class SiteEntry(WatchedSite):
    traffic_vph: Flow = DEFAULT_TRAFFIC_VPH


class DroneEntry(Frozen):
    """A drone and its station. What is left out comes from the airframe."""

    id: DroneId
    lat: Latitude
    lon: Longitude
    sensors: Sensors | None = None
    unit_power_w: Watts | None = None
    battery_pct: Percent | None = None


class Scenario(Rules):
    format: Literal[1]
    name: Name
    slot_s: SlotSeconds = 2
    episode_slots: Annotated[int, Field(ge=1, le=1_000_000), NOT_BOOLEAN] = 300
    conditions: Conditions = Conditions()
    confidence: ConfidenceTable = ConfidenceTable()
    airframe: Airframe = Airframe()
    faults: Faults = Faults()
    weather: WeatherFile | None = None
    tracks: TrackFile | None = None
    grid: Grid | None = None
    sites: Annotated[tuple[SiteEntry, ...], at_most(MAX_SITES)] = ()
    drones: Annotated[tuple[DroneEntry, ...], at_most(MAX_DRONES)] = ()
    survey: SurveyTable | None = None
    docks: Annotated[tuple[Dock, ...], at_most(MAX_DRONES)] = ()
    """With docks, the drones come from them, and fly the survey."""

    @model_validator(mode="after")
    def _has_one_layout(self) -> Self:
        if self.grid and (self.sites or self.drones):
            raise ValueError("give either [grid] or [[sites]] and [[drones]], not both")
        if not self.grid and not (self.sites and (self.drones or self.docks or self.survey)):
            raise ValueError(
                "give either [grid], or at least one of [[sites]] and one of [[drones]] or [[docks]]"
            )
        if self.docks and not self.survey:
            raise ValueError("survey: [[docks]] need a [survey], which says when to fly")
        check_docks(self.docks, self.airframe, self.limits)
        refuse_repeats("site", (site.id for site in self.sites))
        refuse_repeats("drone", (drone.id for drone in self.drones))
        return self

    def under(self, weather: WeatherName | None = None, loss: float | None = None) -> "Scenario":
        """Return the scenario with its weather or loss fixed. A weather file is searched for that weather."""
        fixed: dict[str, object] = {
            name: (value,) for name, value in (("weather", weather), ("loss", loss)) if value is not None
        }
        if weather and self.weather:
            fixed["start"] = None
        try:
            conditions = Conditions.model_validate(self.conditions.model_dump() | fixed)
        except ValidationError as error:
            raise InputError(describe_invalid(error.errors())) from None
        return self.model_copy(update={"conditions": conditions})


def built_in_text(name: str) -> str:
    if name not in BUILT_IN:
        raise InputError(f"{name}: no such scenario. Built in: {', '.join(BUILT_IN)}")
    return (BUILT_IN_FOLDER / f"{name}.toml").read_text(encoding="utf-8")


def load_scenario(name_or_file: str) -> Scenario:
    path = Path(name_or_file)
    is_file = name_or_file not in BUILT_IN and (path.suffix or path.exists())
    if is_file:
        return parse_scenario(read_text(path, _MAX_BYTES), path)
    return parse_scenario(built_in_text(name_or_file), BUILT_IN_FOLDER / f"{name_or_file}.toml")


def parse_scenario(text: str, path: Path) -> Scenario:
    with naming(path):
        document = parse_toml(text)
    if document.get("format") != FORMAT:
        found = f"format = {document['format']!r:.20}" if "format" in document else "no format"
        raise InputError(f"{path}: has {found}; this release reads scenario files with format = {FORMAT}")
    try:
        return Scenario.model_validate({"name": path.stem[:100]} | document, context=path.resolve().parent)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error.errors())}") from None


def scenario_text(scenario: Scenario, out_path: Path) -> str:
    """Return the file that gives `scenario` back when it is saved at `out_path`. Defaults are left out."""
    settings = scenario.model_dump(exclude_defaults=True, exclude_none=True)
    if scenario.name == out_path.stem:
        del settings["name"]
    if scenario.airframe.preset:  # A value that is the usual default need not be the preset's.
        filled = Airframe(preset=scenario.airframe.preset)
        own = {name: value for name, value in scenario.airframe if value != getattr(filled, name)}
        settings["airframe"] = {"preset": filled.preset} | own
    if scenario.survey and scenario.survey.zones:
        settings["survey"]["zones"] = path_from(out_path.resolve().parent, scenario.survey.zones)
    settings |= data_tables(scenario.weather, scenario.tracks, out_path)
    return tomlkit.dumps({"format": FORMAT} | _with_lists(settings))


def data_tables(weather: WeatherFile | None, tracks: TrackFile | None, out_path: Path) -> dict[str, Any]:
    """Return the [weather] and [tracks] tables of a scenario file at `out_path`."""
    tables = {}
    for name, source in (("weather", weather), ("tracks", tracks)):
        if source:
            tables[name] = table = tomlkit.table()
            file = path_from(out_path.resolve().parent, source.file)
            table.update(source.model_dump(exclude_defaults=True) | {"file": file})
    if weather and weather.shift_days:
        tables["weather"]["shift_days"].comment(
            "The weather is transplanted: it was observed on other dates."
        )
    return tables


def _with_lists(settings: dict[str, Any]) -> dict[str, Any]:
    """Return `settings` with tuples as lists, since tomlkit writes only a list of tables as [[name]]."""
    return {name: list(value) if isinstance(value, tuple) else value for name, value in settings.items()}
