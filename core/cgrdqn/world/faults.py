"""What goes wrong in a simulated fleet: uneven links, bursts of loss, dead payloads and vanished drones."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.model.settings import NOT_BOOLEAN, Frozen, Seconds, Share

_PerHour = Annotated[float, Field(ge=0, le=3_600), NOT_BOOLEAN]


class Faults(Frozen):
    """A scenario's [faults]. By default nothing fails, and every link loses alike."""

    loss_spread: Share = 0
    """Each link's loss is drawn from within this share of the episode's, above or below."""
    burst_share: Annotated[float, Field(ge=0, le=0.9), NOT_BOOLEAN] = 0
    """The share of its time that a link spends in a burst."""
    burst_s: Seconds = 10
    """A burst's mean length."""
    burst_loss: Share = 0.9
    payload_deaths_per_h: _PerHour = 0
    """For each drone."""
    unnoticed_share: Share = 0.5
    """Of dead payloads, those that still draw power and are reported as running."""
    vanishings_per_h: _PerHour = 0
    repair_s: Seconds = 600
    """The mean time until a dead payload works again, or a vanished drone is back, or a failure is mended."""

    # The rest apply to drones that fly from docks.
    drone_failures_per_h: _PerHour = 0
    dock_failures_per_h: _PerHour = 0
    energy_error: Annotated[float, Field(ge=0, le=0.5), NOT_BOOLEAN] = 0.05
    """The standard deviation of a sortie's power, as a share."""
    wind_error: Share = 0.15
    """That of the wind about its forecast."""


@dataclass(frozen=True)
class Trouble:
    """Each drone's faults in one slot. Each is a two-state Markov chain: for bursts, Gilbert-Elliott."""

    faults: Faults
    usual_loss: Floats
    unnoticed: Bools
    """Whether the drone would fail to notice its payload's death."""
    in_burst: Bools
    dead: Bools
    vanished: Bools

    @classmethod
    def at_start(cls, faults: Faults, loss: float, drones: int, rng: np.random.Generator) -> Self:
        spread, unnoticed, burst = rng.random((3, drones))
        usual_loss = np.minimum(1, loss * (1 + faults.loss_spread * (2 * spread - 1)))
        none = np.zeros(drones, np.bool_)
        return cls(
            faults, usual_loss, unnoticed < faults.unnoticed_share, burst < faults.burst_share, none, none
        )

    def after(self, slot_s: float, rng: np.random.Generator) -> "Trouble":
        faults = self.faults

        def chain(troubled: Bools, starts_per_s: float, lasts_s: float) -> Bools:
            rate_per_s = np.where(troubled, 1 / lasts_s, starts_per_s)
            return troubled ^ (rng.random(len(troubled)) < -np.expm1(-rate_per_s * slot_s))

        bursts_per_s = faults.burst_share / (1 - faults.burst_share) / faults.burst_s
        return Trouble(
            faults,
            self.usual_loss,
            self.unnoticed,
            chain(self.in_burst, bursts_per_s, faults.burst_s),
            chain(self.dead, faults.payload_deaths_per_h / 3600, faults.repair_s),
            chain(self.vanished, faults.vanishings_per_h / 3600, faults.repair_s),
        )

    @property
    def loss(self) -> Floats:
        """(N,) each link's chance of losing a packet."""
        loss = np.maximum(self.usual_loss, self.in_burst * self.faults.burst_loss)
        return np.where(self.vanished, 1, loss)

    @property
    def powered(self) -> Bools:
        """(N,) the drones whose payload draws power, and is reported as running, when it has a lease."""
        return ~self.vanished & (~self.dead | self.unnoticed)

    @property
    def working(self) -> Bools:
        """(N,) the drones whose payload senses and uploads when it has a lease."""
        return ~(self.vanished | self.dead)
