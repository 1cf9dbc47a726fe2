"""What a track file holds, whatever its format: V vehicles, each seen in some of P samples."""

from dataclasses import dataclass, field
from typing import Literal

from cgrdqn.model.arrays import Floats, Ints

BREAK_S = 10
"""Any longer without a row, and a recording has broken off."""
MAX_SAMPLES = 5_000_000
Clock = Literal["simulation", "time of day", "local", "utc", "unclear date"]
"""A file's times are seconds of a simulation, since midnight, or since 1970 on a local clock or in UTC."""


@dataclass(frozen=True)
class Samples:
    form: str
    ids: list[str]
    kinds: list[str]
    """(V,) the file's word for each vehicle's type."""
    vehicle: Ints
    row: Ints
    """(P,) each sample's row or line number in the file."""
    time_s: Floats
    position: Floats
    """(P, 2) latitude and longitude, or metres north and east."""
    speed_m_s: Floats
    """Times, positions and speeds are NaN where absent or unreadable."""
    in_metres: bool = False
    clock: Clock = "simulation"
    """Only in a simulation is a time without samples an empty road, and not a break in the recording."""
    steps_s: tuple[float, ...] = ()
    """A simulation's first and last step, which may have no vehicle."""
    notes: list[str] = field(default_factory=list)
