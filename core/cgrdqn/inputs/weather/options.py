"""What a user can say about a weather file that the file does not say itself. Loads nothing heavy."""

import re
from dataclasses import dataclass

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.options import DateOrder

FOG_VISIBILITY_M = 1_000
MONTH_PATTERN = r"^(19[2-9]|2[01]\d)\d-(0[1-9]|1[0-2])$"


@dataclass(frozen=True)
class WeatherOptions:
    station: str | None = None
    month: str | None = None
    """Of the earliest report, as 2025-05, where reports give only their day."""
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        if self.month is not None and not re.fullmatch(MONTH_PATTERN, self.month):
            raise InputError(f"--month: expected a year and a month such as 2025-05; got {self.month[:20]!r}")
