"""Each drone's track record: how well it has followed its schedule and delivered what it sensed."""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from cgrdqn.model.arrays import Bools, Floats

_OVERDUE_S = 60
"""A faulty drone that has waited this long for a spare place for its trial may be scheduled as usual."""


class Fault(IntEnum):
    NONE = 0
    NOT_RUNNING = 1
    """It runs under the level commanded."""
    NO_UPLOADS = 2
    """It says that it runs, but nothing arrives."""


class TrackRecord(NamedTuple):
    """Every field is (N,). A slot is dark if the drone was commanded on, reported, and delivered less."""

    slots: Floats
    unheard: Floats
    """Slots that have ended, and those with no report. Both decay exponentially, as the next two do."""
    leases: Floats
    leases_missed: Floats
    """Slots in which it was commanded on and reported, and those in which it did not run."""
    latest_uploads: Floats
    latest_uploads_lost: Floats
    """These two decay within seconds, so that they show a burst of loss."""
    unheard_streak: Floats
    dark_streak: Floats
    suspicion: Floats
    """-log10 of the chance that packet loss alone explains the dark streak."""
    fault: Floats
    """A `Fault`. It stands until the drone delivers a slot."""
    trial_level: Floats
    retry_in_s: Floats
    """Until a faulty drone's next trial; negative once that is due."""
    backoff_s: Floats
    """The last wait for a trial. It doubles with each failure, and decays while the drone is sound."""
    post_lat: Floats
    post_lon: Floats
    """Where it last sensed, or its last fix if it never has. NaN if unknown."""

    @classmethod
    def blank(cls, drones: int) -> Self:
        table = np.zeros((len(cls._fields), drones))
        table[-2:] = np.nan
        return cls(*table)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls(*np.frombuffer(packed, "<f4").reshape(len(cls._fields), -1).astype(np.float64))

    def pack(self) -> bytes:
        """Return each field in turn as float32. A new field needs a new version of the stored inputs."""
        return np.array(self, "<f4").tobytes()

    @property
    def benched(self) -> Bools:
        """The faulty drones that no scheduler may count on."""
        return (self.fault > 0) & (self.retry_in_s > -_OVERDUE_S)

    @property
    def trial_due(self) -> Bools:
        return (self.fault > 0) & (self.retry_in_s <= 0)

    @property
    def post(self) -> Floats:
        """(N, 2) latitude and longitude."""
        return np.column_stack([self.post_lat, self.post_lon])
