"""The user's options for reading a weather file. Imports nothing heavy."""

import re
from dataclasses import dataclass

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.options import DateOrder

FOG_VISIBILITY_M = 1_000
MONTH_PATTERN = r"^(19[2-9]|2[01]\d)\d-(0[1-9]|1[0-2])$"


@dataclass(frozen=True)
class WeatherOptions:
    station: str | None = None
    month: str | None = None
    """The earliest METAR's month, such as 2025-05, for a file that gives only days."""
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        if self.month is not None and not re.fullmatch(MONTH_PATTERN, self.month):
            raise InputError(f"--month: expected a year and a month such as 2025-05; got {self.month[:20]!r}")
