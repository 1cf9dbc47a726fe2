"""Turning counts in 15-minute bins, and the volumes that are estimated from them."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel

from cgrdqn.model.vehicles import VehicleClass

BIN_S = 900
WHOLE_S = 0.99 * BIN_S
Direction = Literal["NB", "NE", "EB", "SE", "SB", "SW", "WB", "NW"]
"""A direction of travel. Traffic that arrives from the south is NB."""
Turn = Literal["left", "through", "right", "u-turn"]
Basis = Literal["counted", "estimated", "unknown"]


class MovementCount(BaseModel):
    approach: Direction
    """The direction of travel on arrival."""
    turn: Turn
    exit: Direction
    """The direction of travel on leaving. It tells apart two left turns from one approach."""
    vehicle_class: VehicleClass
    vehicles: int


class ApproachFigures(BaseModel):
    approach: Direction
    speeds: int
    """The number of vehicles whose speed was measured."""
    mean_speed_m_s: float | None
    speed_85_m_s: float | None
    longest_queue_vehicles: int
    longest_queue_m: float


class CountBin(BaseModel):
    """What was counted at one site in one quarter-hour. Nothing in it is estimated."""

    site: str
    start: AwareDatetime
    watched_s: float
    """The seconds of it in which a vehicle passing the site would have been counted."""
    movements: list[MovementCount]
    unassigned: int
    """Vehicles that passed, but whose approach or exit was not seen."""
    approaches: list[ApproachFigures]

    @property
    def vehicles(self) -> int:
        return self.unassigned + sum([movement.vehicles for movement in self.movements])

    @property
    def is_whole(self) -> bool:
        """Whether it was watched throughout, but for the odd second."""
        return self.watched_s >= WHOLE_S


class Volume(BaseModel):
    """The vehicles that passed in a period: counted, or estimated with a 90 % interval, or unknown."""

    basis: Basis
    vehicles: float | None = None
    low: float | None = None
    high: float | None = None


class MovementVolume(Volume):
    approach: Direction
    turn: Turn
    exit: Direction


class PeriodVolumes(BaseModel):
    """One site's volumes in one bin or hour, however much of it was watched."""

    site: str
    start: AwareDatetime
    watched_s: float
    total: Volume
    approaches: dict[Direction, Volume]
    movements: list[MovementVolume]
