"""The classes that vehicles are counted in."""

from typing import Literal, get_args

VehicleClass = Literal["car", "truck", "bus", "motorcycle", "bicycle", "unknown"]
VEHICLE_CLASSES: tuple[VehicleClass, ...] = get_args(VehicleClass)
HEAVY: frozenset[VehicleClass] = frozenset({"truck", "bus"})
