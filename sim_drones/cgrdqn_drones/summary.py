"""The summary that a run of the simulated fleet prints."""

from pydantic import BaseModel

from cgrdqn.protocol.flying.flights import EarlyCause, Phase


class Flights(BaseModel):
    """What a docked fleet's aircraft did during the run."""

    launches: int
    reliefs: int
    """Arrivals at a station that another drone held, or had left at most ten seconds before."""
    landings: int
    came_home_early: dict[EarlyCause, int]
    lowest_landing_pct: float | None
    on_station_share: float
    """The share of site-slots with a drone on station."""
    phases: dict[Phase, int]
    """How many drones were in each phase at the end."""


class Summary(BaseModel):
    scenario: str
    scheduler: str
    fleet: str
    seed: int
    weather: str
    loss: float
    drones: int
    sites: int
    slots: int
    max_active: int
    peak_active: int
    """The most drones really sensing at any instant."""
    max_power_w: float
    peak_power_w: float
    met_share: float
    mean_accuracy: float
    """These two are from the sensing model at each link's true loss rate, as `evaluate` gives them."""
    achieved_met_share: float
    achieved_mean_accuracy: float
    """These two are from the same model, given the uploads that really got through, as a service's are."""
    total_return: float
    switches: int
    sensing_wh: float
    always_on_wh: float
    """What sensing would have taken with every drone on station at the top level."""
    flight_wh: float
    """The energy of flight, which no sensor schedule changes."""
    requests_sent: int
    requests_lost: int
    replies_lost: int
    frames: dict[str, int]
    """The number of raw frames with each outcome, when the service was last asked."""
    flights: Flights | None = None
    """None without docks."""
    vehicles_passed: int | None = None
    """The vehicles that really passed a site, watched or not."""
    vehicles_counted: int | None = None
    """The service's count of them, which trails a live fleet. None if it gave none."""
