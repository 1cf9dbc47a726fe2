"""Which of a detector's own classes are motor vehicles."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Bools

_VEHICLE = re.compile(
    r"(?:^|[^a-z])(?<!cable.)(?<!rail.)(?<!railway.)(?<!non.motor.)(?<!non.)(?<!aerial.)"
    r"(?:ambulance|auto|automobile|bus|car|coach|hgv|lgv|lorry|lorries|minibus|minivan|moped|motor|motorbike"
    r"|motorcycle|pickup|sedan|suv|taxi|truck|van|vehicle)(?:e?s)?$"
)
"""The last word decides: "pickup truck" is one, "bus stop" is not. VisDrone calls a motorcycle "motor"."""


def vehicle_classes(names: Sequence[str], chosen: Collection[str] = ()) -> Bools:
    """Return whether each of `names` counts as a vehicle: those `chosen`, or else by their names."""
    listed = ", ".join(f"{name!r:.30}" for name in names[:12]) + (", ..." if len(names) > 12 else "")
    if unknown := sorted(set(chosen) - set(names)):
        raise InputError(f"it has no class {unknown[0]!r:.30}. Its classes are {listed}")
    counted = np.array([name in chosen if chosen else bool(_VEHICLE.search(name.lower())) for name in names])
    if not counted.any():
        raise InputError(f"none of its classes ({listed}) is known as a vehicle. Name them with --vehicle")
    return counted
