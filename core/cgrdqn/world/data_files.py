"""The weather, track and zone files that a scenario refers to, and how it finds them again."""

import os
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, AwareDatetime, Field, PlainSerializer, ValidationInfo

from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.inputs.weather.options import MONTH_PATTERN
from cgrdqn.model.settings import NOT_BOOLEAN, Frozen, Latitude, Longitude, Name, at_most
from cgrdqn.model.survey import Survey

BUILT_IN_FOLDER = Path(__file__).resolve().parent / "scenarios"
_BUILT_IN = "built-in:"
"""It names a file of the built-in scenarios, wherever the package is installed."""


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    """Return the absolute path, resolved from the scenario file's folder, which is the context."""
    name = str(path).removeprefix(_BUILT_IN)
    path = Path(info.context or "") / path if name == str(path) else BUILT_IN_FOLDER / name
    path = path.parent.resolve() / path.name
    if not path.is_file():
        raise ValueError(f"there is no file {path}. A scenario finds its data from its own folder")
    return path


def path_from(folder: Path, file: Path) -> str:
    """Return the file's path from `folder`, so both can move. It is absolute if they share only the root."""
    if file.parent == BUILT_IN_FOLDER:
        return _BUILT_IN + file.name
    folder = folder.resolve()
    is_near = folder.parts[:2] == file.parts[:2]
    return Path(os.path.relpath(file, folder) if is_near else file).as_posix()


class _DataFile(Frozen):
    file: Annotated[Path, AfterValidator(_existing_file)]

    @property
    def version(self) -> tuple[int, int]:
        """The file's modification time and size: a cache key that changes when the file does."""
        status = self.file.stat()
        return status.st_mtime_ns, status.st_size


class WeatherFile(_DataFile):
    """Observed weather, which episodes follow through time."""

    station: Name | None = None
    month: Annotated[str, Field(pattern=MONTH_PATTERN)] | None = None
    """The month of the earliest report, for reports that give only their day."""
    date_order: DateOrder | None = None
    timezone: Annotated[ZoneInfo, PlainSerializer(str)] | None = None
    """The time zone that traffic follows. Default: the first site's."""
    shift_days: Annotated[int, Field(ge=-73_000, le=73_000), NOT_BOOLEAN] = 0
    """Added to every observation's time, which transplants the weather to other dates."""
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    """Episodes start between these two, after the shift."""


class TrackFile(_DataFile):
    """Recorded vehicle tracks, which become the world's ground truth."""

    origin: tuple[Latitude, Longitude] | None = None
    """Where x = 0, y = 0 is, for tracks in metres."""
    bicycles: bool = False


class SurveyTable(Survey):
    """A scenario's [survey], with the file of its zones."""

    zones: Annotated[Path, AfterValidator(_existing_file)] | None = None
    permitted: Annotated[tuple[Name, ...], at_most(1_000)] = ()
    """The names or identifiers of zones that the operator has leave to fly in."""
    elevation_m: Annotated[float, Field(ge=-500, le=6_000), NOT_BOOLEAN] | None = None
    """The ground's height above the sea, for zones whose limits are given from there."""
