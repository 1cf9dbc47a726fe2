"""What a track file holds, whatever its format: V vehicles, each seen in some of P samples."""

from dataclasses import dataclass, field

from cgrdqn.model.arrays import Floats, Ints

MAX_SAMPLES = 5_000_000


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
    is_continuous: bool = True
    """False where a time without samples may be a break in the recording, and not an empty road."""
    notes: list[str] = field(default_factory=list)
