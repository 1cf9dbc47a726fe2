"""The model's constants, as frozen settings. docs/design/method.md says which are assumed."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MAX_DRONES = 2_000
MAX_SITES = 2_000
TOP_LEVEL = 3
_DEFAULT_CAP_PER_DRONE_W = 30
_ENERGY_MARGIN = 0.1
ROUNDING = 1e-9
"""Slack in comparisons with a threshold or a cap, so that 3 x 0.1 W fits under 0.3 W."""


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number, got true or false")
    return value


def _lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def at_most(items: int) -> Any:
    """Return a length limit for a list. It fails fast, as listing every bad item could take gigabytes."""
    return Field(max_length=items, fail_fast=True)


NOT_BOOLEAN = BeforeValidator(_not_boolean)
"""Refuses true and false. Put it after a field's bounds, or the OpenAPI schema loses them."""
OMITTED_IF_NONE = Field(exclude_if=lambda value: value is None)
"""Leaves a field out of JSON until it is used, as older clients refuse keys that they do not know."""
ANY_CASE = BeforeValidator(_lower_case)
Modality = Literal["rgb", "lidar"]
MODALITIES: tuple[Modality, ...] = get_args(Modality)

Name = Annotated[str, Field(min_length=1, max_length=100)]
Share = Annotated[float, Field(ge=0, le=1), NOT_BOOLEAN]
Percent = Annotated[float, Field(ge=0, le=100), NOT_BOOLEAN]
Amount = Annotated[float, Field(ge=0, le=1e9), NOT_BOOLEAN]
Latitude = Annotated[float, Field(ge=-90, le=90), NOT_BOOLEAN]
Longitude = Annotated[float, Field(ge=-180, le=180), NOT_BOOLEAN]
Level = Annotated[int, Field(ge=0, le=TOP_LEVEL), NOT_BOOLEAN]
DroneCount = Annotated[int, Field(ge=0, le=1_000_000), NOT_BOOLEAN]
Watts = Annotated[float, Field(ge=0.001, le=1e4), NOT_BOOLEAN]
Metres = Annotated[float, Field(ge=0, le=100_000), NOT_BOOLEAN]
Seconds = Annotated[float, Field(ge=1, le=1e6), NOT_BOOLEAN]
Sensors = Annotated[tuple[Annotated[Modality, ANY_CASE], ...], Field(min_length=1), at_most(2)]
SlotSeconds = Annotated[
    float, Field(ge=0.2, le=300), NOT_BOOLEAN, AfterValidator(lambda seconds: round(seconds, 3))
]
Visibility = Annotated[float, Field(ge=0, le=1e6), NOT_BOOLEAN]
Precipitation = Annotated[float, Field(ge=0, le=1_000), NOT_BOOLEAN]
Elevation = Annotated[float, Field(ge=-90, le=90), NOT_BOOLEAN]
Celsius = Annotated[float, Field(ge=-100, le=100), NOT_BOOLEAN]
Bearing = Annotated[float, Field(ge=0, le=360), NOT_BOOLEAN]
WindSpeed = Annotated[float, Field(ge=0, le=120), NOT_BOOLEAN]
_Sigma = Annotated[float, Field(ge=1, le=2_000), NOT_BOOLEAN]
_Uploads = Annotated[int, Field(ge=1, le=10), NOT_BOOLEAN]


class Frozen(BaseModel):
    """A model that is immutable, and refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def refuse_repeats(kind: str, ids: Iterable[str]) -> None:
    seen = set()
    for name in ids:
        if name in seen:
            raise ValueError(f"{kind} id {name!r} is used twice")
        seen.add(name)


class Limits(Frozen):
    """What a schedule may use, and what it must achieve."""

    max_active: DroneCount | None = None
    """K, the most drones sensing at once. Every drone if left out."""
    max_power_w: Amount | None = None
    """The cap on the fleet's sensing power. 30 W for each of `max_active` if left out."""
    min_accuracy: Share = 0.85
    """A site is met at this accuracy or above."""
    battery_reserve_pct: Percent = 20
    """A drone under this charge is never switched on."""
    silent_after_slots: Annotated[int, Field(ge=2, le=100), NOT_BOOLEAN] = 3
    """A drone is silent if, at a decision, its last report is more than this many slots old."""
    best_effort: bool = True
    """If false, no drone senses for a site that even the whole fleet could not meet."""
    max_airborne: Annotated[DroneCount | None, OMITTED_IF_NONE] = None
    """The most drones in the air at once, when they fly from docks. Every drone if left out."""
    energy_margin: Annotated[Share, Field(exclude_if=lambda share: share == _ENERGY_MARGIN)] = _ENERGY_MARGIN
    """A sortie is planned to land on its reserve even if it takes this share more energy than modelled."""

    def for_fleet_of(self, drones: int) -> tuple[int, float]:
        """Return K and the power cap, with their defaults filled in."""
        max_active = drones if self.max_active is None else self.max_active
        default_w = float(max_active * _DEFAULT_CAP_PER_DRONE_W)
        return max_active, default_w if self.max_power_w is None else self.max_power_w


class Sensing(Frozen):
    """The parameters of a drone's sensing quality."""

    sigma_rgb_m: _Sigma = 80
    sigma_lidar_m: _Sigma = 80
    resource: tuple[_Uploads, _Uploads, _Uploads] = (1, 2, 3)
    """For levels 1 to 3: the uploads per slot, and the power as a multiple of the drone's unit power."""
    fidelity: tuple[Share, Share, Share] = (0.70, 0.88, 1.00)
    alpha: Annotated[float, Field(ge=0, le=100), NOT_BOOLEAN] = 5
    """How sharply fusion favours the more confident modality."""
    load_penalty: Share = 0.1
    warmup_factor: Share = 0.7
    """The factor on a drone's quality in its first slot after switching on."""

    @property
    def resource_by_level(self) -> tuple[int, ...]:
        """`resource` indexed by level, with 0 for off."""
        return (0, *self.resource)

    @model_validator(mode="after")
    def _levels_rise(self) -> Self:
        if list(self.resource) != sorted(self.resource) or list(self.fidelity) != sorted(self.fidelity):
            raise ValueError("resource and fidelity must not fall from one level to the next")
        return self


class RewardWeights(Frozen):
    """R = accuracy * ln(1 + G) + marginal * sum(eta) - power * C / max_power_w - shortfall * Psi."""

    accuracy: Annotated[float, Field(ge=0, le=1e3), NOT_BOOLEAN] = 0.6
    marginal: Annotated[float, Field(ge=0, le=1e3), NOT_BOOLEAN] = 0.2
    power: Annotated[float, Field(ge=0, le=1e3), NOT_BOOLEAN] = 0.4
    shortfall: Annotated[float, Field(ge=0, le=1e3), NOT_BOOLEAN] = 10


class Rules(Frozen):
    """The settings that a snapshot, a scenario and a live fleet all carry."""

    limits: Limits = Limits()
    sensing: Sensing = Sensing()
    reward: RewardWeights = RewardWeights()

    def with_limits(self, **changes: float) -> Self:
        return self.model_copy(update={"limits": self.limits.model_copy(update=changes)})


class Confidence(Frozen):
    """How far each modality can be trusted in the present light and weather."""

    rgb: Share = 0.98
    lidar: Share = 0.92


class ConfidenceTable(Frozen):
    """Confidence in the five named weathers. All others are interpolated from these."""

    day: Confidence = Confidence()
    dusk: Confidence = Confidence(rgb=0.80, lidar=0.92)
    night: Confidence = Confidence(rgb=0.45, lidar=0.92)
    fog: Confidence = Confidence(rgb=0.40, lidar=0.75)
    rain: Confidence = Confidence(rgb=0.70, lidar=0.78)


class Weather(Frozen):
    """The visibility, precipitation, sun, wind and temperature at a fleet."""

    visibility_m: Visibility = 10_000
    precipitation_mm_h: Precipitation = 0
    sun_elevation_deg: Elevation | None = None
    """Computed from place and time if left out."""
    wind_m_s: Annotated[WindSpeed | None, OMITTED_IF_NONE] = None
    """The mean at 10 m, as a weather station gives it. It and the fields below are unknown if left out."""
    gust_m_s: Annotated[WindSpeed | None, OMITTED_IF_NONE] = None
    wind_from_deg: Annotated[Bearing | None, OMITTED_IF_NONE] = None
    temperature_c: Annotated[Celsius | None, OMITTED_IF_NONE] = None

    @property
    def has_wind(self) -> bool:
        return self.wind_m_s is not None or self.gust_m_s is not None


WIND_FIELDS = ("wind_m_s", "gust_m_s", "wind_from_deg")
AIR_FIELDS = (*WIND_FIELDS, "temperature_c")


WeatherName = Literal["day", "dusk", "night", "fog", "rain"]
WEATHERS: dict[WeatherName, Weather] = {
    "day": Weather(sun_elevation_deg=45),
    "dusk": Weather(sun_elevation_deg=-3),
    "night": Weather(sun_elevation_deg=-30),
    "fog": Weather(sun_elevation_deg=45, visibility_m=200),
    "rain": Weather(sun_elevation_deg=45, precipitation_mm_h=5),
}
