"""The weather and track files that a scenario refers to, and how it finds them again."""

import os
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, AwareDatetime, Field, PlainSerializer, ValidationInfo

from cgrdqn.inputs.counts.options import DateOrder
from cgrdqn.inputs.weather.options import MONTH_PATTERN
from cgrdqn.model.settings import NOT_BOOLEAN, Frozen, Latitude, Longitude, Name


def _found(path: Path, info: ValidationInfo) -> Path:
    """Absolute, so that the working folder never matters. The context is the scenario file's folder."""
    path = Path(info.context or "") / path
    path = path.parent.resolve() / path.name
    if not path.is_file():
        raise ValueError(f"there is no file {path}. A scenario finds its data from its own folder")
    return path


def path_from(folder: Path, file: Path) -> str:
    """Relative, so that a scenario can move with its data, unless the two share only the root."""
    folder = folder.resolve()
    is_near = folder.parts[:2] == file.parts[:2]
    return Path(os.path.relpath(file, folder) if is_near else file).as_posix()


class _DataFile(Frozen):
    file: Annotated[Path, AfterValidator(_found)]

    @property
    def version(self) -> tuple[int, int]:
        """It changes when the file does, so that what was read can be kept until then."""
        status = self.file.stat()
        return status.st_mtime_ns, status.st_size


class WeatherFile(_DataFile):
    """Observed weather, which episodes follow through time."""

    station: Name | None = None
    month: Annotated[str, Field(pattern=MONTH_PATTERN)] | None = None
    """Of the earliest report, where reports give only their day."""
    date_order: DateOrder | None = None
    timezone: Annotated[ZoneInfo, PlainSerializer(str)] | None = None
    """The clock that traffic follows. Default: the first site's."""
    shift_days: Annotated[int, Field(ge=-73_000, le=73_000), NOT_BOOLEAN] = 0
    """Added to every observation's time, which transplants the weather to other dates."""
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    """Episodes start between these two, after the shift."""


class TrackFile(_DataFile):
    """Recorded vehicles, which are the world's true ones."""

    origin: tuple[Latitude, Longitude] | None = None
    """Where x = 0, y = 0 is, for tracks in metres."""
    bicycles: bool = False
