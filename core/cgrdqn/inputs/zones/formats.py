"""The fields of a zone's feature. One set of models takes all three formats, under each one's names."""

import math
from datetime import UTC, datetime, time
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from cgrdqn.model.geodesy import displace
from cgrdqn.model.settings import ANY_CASE, Latitude, Longitude, at_most
from cgrdqn.model.zones import DailyPeriod

_FOOT_M = 0.3048
_CIRCLE_SIDES = 64
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")

_Position = Annotated[
    tuple[Longitude, Latitude], BeforeValidator(lambda given: given[:2] if isinstance(given, list) else given)
]
_Rings = Annotated[
    list[Annotated[list[_Position], Field(min_length=3), at_most(200_000)]],
    Field(min_length=1),
    at_most(10_000),
]
_Radius = Annotated[float, Field(gt=0, le=2_000_000)]
_Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]
_TimeOfDay = Annotated[
    time, BeforeValidator(lambda given: "00" + given[2:] if str(given).startswith("24:00") else given)
]


def _any_of(*names: str, default: Any = None) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


class _Fields(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, given: Any) -> Any:
        """Keys are matched in lower case."""
        if not isinstance(given, dict):
            return given
        return {key.lower(): value for key, value in given.items() if value not in (None, "")}


class Limits(_Fields):
    lower: float | None = _any_of("lowerlimit", "lower")
    upper: float | None = _any_of("upperlimit", "upper")
    lower_from: Annotated[str, ANY_CASE] = _any_of(
        "lowerverticalreference", "lowerreference", "lowerref", default="agl"
    )
    upper_from: Annotated[str, ANY_CASE] = _any_of(
        "upperverticalreference", "upperreference", "upperref", default="agl"
    )
    unit: Annotated[Literal["m", "ft"], ANY_CASE] = _any_of("uomdimensions", "uom", default="m")

    @model_validator(mode="after")
    def _floor_is_below_ceiling(self) -> Self:
        if self.lower_from == self.upper_from and self.upper is not None and (self.lower or 0) > self.upper:
            raise ValueError("its lower limit is above its upper limit")
        return self

    @property
    def unit_m(self) -> float:
        return _FOOT_M if self.unit == "ft" else 1

    @property
    def needs_elevation(self) -> bool:
        return bool(self.lower and self.lower_from != "agl") or (
            self.upper is not None and self.upper_from != "agl"
        )

    def above_ground_m(self, elevation_m: float | None) -> tuple[float, float | None]:
        """Return the floor and ceiling. A limit above the sea is left open if the ground's is unknown."""

        def height_m(limit: float | None, measured_from: str) -> float | None:
            ground_m = 0 if measured_from == "agl" else elevation_m
            return None if limit is None or ground_m is None else limit * self.unit_m - ground_m

        return height_m(self.lower, self.lower_from) or 0, height_m(self.upper, self.upper_from)


class Schedule(_Fields):
    day: Annotated[
        list[Annotated[Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun", "any"], ANY_CASE]],
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    ] = Field(default_factory=list)
    since: _TimeOfDay | None = _any_of("starttime")
    until: _TimeOfDay | None = _any_of("endtime")

    @property
    def period(self) -> DailyPeriod:
        """A period that begins or ends at sunrise or the like is taken as the whole day."""
        days = tuple(
            at for at, day in enumerate(_DAYS) if day in self.day or "any" in self.day or not self.day
        )
        if self.since is None or self.until is None:
            return DailyPeriod(days=days)
        return DailyPeriod(days=days, since=self.since, until=self.until)


class Applicability(_Fields):
    permanent: bool = False
    since: _Moment | None = _any_of("startdatetime")
    until: _Moment | None = _any_of("enddatetime")
    schedule: Annotated[list[Schedule], at_most(100)] = _any_of("schedule", "dailyperiod", default=[])

    @model_validator(mode="after")
    def _ends_after_it_begins(self) -> Self:
        if self.since and self.until and self.until < self.since:
            raise ValueError("its endDateTime is before its startDateTime")
        return self


class _Extent(_Fields):
    radius: _Radius


class _Shape(_Fields):
    layer: Limits | None = None


class Polygon(_Shape):
    type: Literal["Polygon"]
    coordinates: _Rings


class MultiPolygon(_Shape):
    type: Literal["MultiPolygon"]
    coordinates: Annotated[list[_Rings], at_most(10_000)]


class Circle(_Shape):
    type: Literal["Circle"]
    center: _Position
    radius: _Radius


class Point(_Shape):
    type: Literal["Point"]
    coordinates: _Position
    extent: _Extent


Shape = Annotated[Polygon | MultiPolygon | Circle | Point, Field(discriminator="type")]


class Collection(_Shape):
    type: Literal["GeometryCollection"]
    geometries: Annotated[list[Shape], at_most(1_000)]


class Properties(_Fields):
    identifier: str | None = _any_of("identifier", "id")
    name: Any = None
    restriction: Annotated[str, ANY_CASE] = _any_of("restriction", "type", default="")
    applicability: Annotated[list[Applicability], at_most(100)] = _any_of(
        "applicability", "limitedapplicability", default=[]
    )

    @property
    def label(self) -> str | None:
        """ED-318 gives a name in several languages. The first is taken."""
        name = self.name[0] if isinstance(self.name, list) and self.name else self.name
        text = name.get("text") if isinstance(name, dict) else name
        return text.strip() if isinstance(text, str) and text.strip() else self.identifier


class Volume(Limits):
    projection: Shape = Field(validation_alias="horizontalprojection")


class Ed269Feature(Properties):
    geometry: Annotated[list[Volume], Field(min_length=1), at_most(1_000)]


class FlatProperties(Properties, Limits):
    """GeoJSON made from ED-269 has each volume's limits among its properties."""


class GeoJsonFeature(_Fields):
    properties: FlatProperties = FlatProperties()
    geometry: Annotated[Polygon | MultiPolygon | Point | Collection, Field(discriminator="type")]


def polygons(shape: Shape, unit_m: float) -> list[list[list[tuple[float, float]]]]:
    """Return a shape as polygons, each a list of rings. ED-269 gives a radius in its volume's unit."""
    match shape:
        case Polygon():
            return [shape.coordinates]
        case MultiPolygon():
            return shape.coordinates
        case Circle():
            return [[_round(shape.center, shape.radius * unit_m)]]
        case Point():
            return [[_round(shape.coordinates, shape.extent.radius)]]


def _round(centre: tuple[float, float], radius_m: float) -> list[tuple[float, float]]:
    """Return a ring that holds the whole circle."""
    turn = np.linspace(0, 2 * np.pi, _CIRCLE_SIDES, endpoint=False)
    offset_m = radius_m / math.cos(math.pi / _CIRCLE_SIDES) * np.column_stack([np.cos(turn), np.sin(turn)])
    return [(lon, lat) for lat, lon in displace(np.tile(centre[::-1], (_CIRCLE_SIDES, 1)), offset_m).tolist()]
