"""The classes that vehicles are counted in."""

import re
from typing import Literal, get_args

VehicleClass = Literal["car", "truck", "bus", "motorcycle", "bicycle", "unknown"]
VEHICLE_CLASSES: tuple[VehicleClass, ...] = get_args(VehicleClass)
HEAVY: frozenset[VehicleClass] = frozenset({"truck", "bus"})

_WORDS: dict[VehicleClass, str] = {
    "motorcycle": "motor ?(cycle|bike)|motor(?! ?(vehicle|car|coach))|moto|motorrad|moped|scooter",
    "bicycle": "bi(cycle|ke)(type)?|cyclist|fahrrad",
    "bus": "(mini|trolley|omni)?bus|coach",
    "truck": "(?<!pickup )truck|lorry|lorries|hgv|lkw|(semi)?trailer|heavy",
    "car": "car|auto(mobile)?|passenger|pkw|taxi(type)?|(mini)?van|lgv|delivery|pickup|sedan|suv|vehtype",
}


def class_of(name: str) -> VehicleClass:
    """Return the class of a detector's label or a simulator's type, such as "van" or "pt_bus"."""
    words = " ".join(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    named = (kind for kind, pattern in _WORDS.items() if re.search(rf"\b({pattern})(e?s)?\b", words))
    return next(named, "unknown")
