"""Each drone's faults, from its track record and its flags, and the log of their coming and going."""

import logging
from collections.abc import Sequence

import numpy as np

from cgrdqn.model.record import TrackRecord
from cgrdqn.protocol.faults import FAULT_WORDS, DroneFault, FaultKind
from cgrdqn.scheduling.causes import FAULT_KINDS

log = logging.getLogger(__name__)

FaultsByDrone = dict[str, list[FaultKind]]

_WORDS = {str(kind): words for kind, words in FAULT_WORDS.items()}
"""By any string, since a later release may have stored a kind that this one lacks."""


def faults_of(drones: Sequence[str], record: TrackRecord, flags: FaultsByDrone) -> FaultsByDrone:
    """Return the faults of each drone that has any, its record's first."""
    faulty = np.flatnonzero(record.fault).tolist()
    faults = {drones[index]: [FAULT_KINDS[int(record.fault[index])]] for index in faulty}
    return faults | {drone: list(dict.fromkeys(faults.get(drone, []) + flags[drone])) for drone in flags}


def described(faults: FaultsByDrone, drone: str) -> tuple[DroneFault, ...]:
    return tuple(map(DroneFault.of, faults.get(drone, ())))


def log_changes(fleet: str, before: dict[str, list[str]], after: FaultsByDrone) -> None:
    """Log each fault that has cleared or appeared."""
    was = {(drone, kind) for drone, kinds in before.items() for kind in kinds}
    now = {(drone, kind) for drone, kinds in after.items() for kind in kinds}
    for changed, level, event, message in (
        (was - now, logging.INFO, "fault_cleared", "fleet %s: drone %s no longer has this fault: %s"),
        (now - was, logging.WARNING, "fault", "fleet %s: drone %s is faulty: %s"),
    ):
        for drone, kind in sorted(changed):
            words = _WORDS.get(kind, kind)
            fields = {"event": event, "fleet": fleet, "drone": drone, "kind": kind, "detail": words}
            log.log(level, message, fleet, drone, words, extra=fields)
