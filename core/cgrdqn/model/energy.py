"""The energy model: what hovering and sensing take, and how long a battery lasts.

Its functions take plain numbers, or arrays with one entry for each drone.
"""

from typing import TYPE_CHECKING, Annotated, Any, Generic, NamedTuple, Self, TypeVar

from pydantic import Field, model_validator

from cgrdqn.model.presets import PRESETS, PresetName
from cgrdqn.model.settings import (
    ANY_CASE,
    MODALITIES,
    NOT_BOOLEAN,
    Amount,
    Celsius,
    Frozen,
    Metres,
    Percent,
    Seconds,
    Sensing,
    Sensors,
    Watts,
)

if TYPE_CHECKING:  # The bridge runs without NumPy.
    from cgrdqn.model.arrays import Floats, Ints

DEFAULT_HOVER_POWER_W = 200
_Speed = Annotated[float, Field(ge=0.1, le=60), NOT_BOOLEAN]
Quantity = TypeVar("Quantity", float, "Floats")


class Energy(NamedTuple, Generic[Quantity]):
    sensing_wh: Quantity
    always_on_wh: Quantity
    """What sensing would have taken at the top level."""
    flight_wh: Quantity


def drawn_resource(sensing: Sensing, power_levels: tuple[int, int, int] | None) -> tuple[int, ...]:
    """Return each level's multiple of the unit power, for a payload that draws as at `power_levels`."""
    resource = sensing.resource_by_level
    return (0, *(resource[level] for level in power_levels)) if power_levels else resource


def energy_aloft(
    seconds: Quantity,
    resource: "int | Ints",
    unit_power_w: Quantity,
    sensing: Sensing,
    hover_power_w: float,
    top_resource: "int | Ints | None" = None,
) -> Energy[Quantity]:
    """Return the energy of hovering for `seconds`. `resource` is its level's multiple of the unit power."""
    top = sensing.resource[-1] if top_resource is None else top_resource
    return Energy(
        sensing_wh=unit_power_w * resource * seconds / 3600,  # type: ignore[arg-type]
        always_on_wh=unit_power_w * top * seconds / 3600,  # type: ignore[arg-type]
        flight_wh=hover_power_w * seconds / 3600,
    )


class Airframe(Frozen):
    """The kind of drone that a fleet flies. A pair is a range, from which each drone draws its value."""

    preset: Annotated[PresetName, ANY_CASE] | None = None  # It fills whatever is left out.
    sensors: Sensors = MODALITIES
    unit_power_w: tuple[Watts, Watts] = (7, 13)
    hover_power_w: Watts = DEFAULT_HOVER_POWER_W
    battery_wh: Annotated[float, Field(ge=1, le=1e6), NOT_BOOLEAN] = 100
    battery_pct: tuple[Percent, Percent] = (25, 100)  # Its charge when an episode begins.
    recharge_s: Seconds = 180
    circle_radius_m: Metres = 25
    circle_s: tuple[Seconds, Seconds] = (40, 120)  # One lap of the circle that it flies round its station.
    load_time_constant_s: Seconds = 20  # How slowly its load follows a change in demand.

    # The rest apply to drones that fly from docks.
    cruise_m_s: _Speed = 12  # Airspeed.
    climb_m_s: _Speed = 5
    descent_m_s: _Speed | None = None  # Default: as it climbs.
    charge_w: Annotated[float, Field(ge=1, le=1e5), NOT_BOOLEAN] = 266
    full_pct: Annotated[float, Field(ge=10, le=100), NOT_BOOLEAN] = 95  # Where charging stops.
    launch_pct: Percent = 30  # A dock launches no drone with less.
    turnaround_s: Annotated[float, Field(ge=0, le=86_400), NOT_BOOLEAN] = 180  # Beside charging.
    packs: Annotated[int, Field(ge=1, le=50), NOT_BOOLEAN] = 1  # With more, the dock swaps batteries.
    max_wind_m_s: _Speed = 12  # Gusts, at the survey's height.
    max_landing_wind_m_s: _Speed = 60  # Gusts, at 10 m.
    max_rain_mm_h: Amount | None = None
    temperature_c: tuple[Celsius, Celsius] = (-20, 45)
    link_m: Metres | None = None  # How far from its dock a drone may go.

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        name = str(given.get("preset")).strip().lower() if isinstance(given, dict) else None
        return next((keys | given for preset, keys in PRESETS.items() if preset == name), given)

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for name in ("unit_power_w", "battery_pct", "circle_s", "temperature_c"):
            low, high = getattr(self, name)
            if low > high:
                raise ValueError(f"{name} is a range, so its lower end comes first")
        return self

    @property
    def sink_m_s(self) -> float:
        return self.descent_m_s or self.climb_m_s

    def drained_pct(self, energy: Energy[Quantity]) -> Quantity:
        """Return the share of a full battery that `energy` takes."""
        return 100 * (energy.sensing_wh + energy.flight_wh) / self.battery_wh
