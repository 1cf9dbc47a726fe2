"""What a drone that flies from a dock says of its flights."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from cgrdqn.model.settings import NOT_BOOLEAN, Amount, Frozen, Name, Percent, at_most
from cgrdqn.protocol.flying.sorties import Visit

LAUNCH_GRACE_S = 15
"""A sortie that has not launched this long after its time is missed, and may not be launched any more."""
LINK_LOST_S = 60
"""After this long without a link a drone comes home, and is no longer counted on."""
_MAX_PACKS, _MAX_VISITS = 50, 200

Phase = Literal["docked", "outbound", "on_station", "returning"]
"""A drone on its way to any visit of a tour is outbound."""
EarlyCause = Literal["battery", "wind", "rain", "temperature", "zone", "fault", "link", "recalled"]


class FlightState(Frozen):
    phase: Phase
    battery_pct: Percent
    sortie: Name | None = None
    """The id of the sortie that it is flying."""
    ready_in_s: Annotated[float, Field(ge=0, le=86_400), NOT_BOOLEAN] = 0
    """What is left of its turnaround."""
    packs_pct: Annotated[tuple[Percent, ...], at_most(_MAX_PACKS)] = ()
    """At a dock that swaps batteries, the charge of each, in the order that sorties number them."""
    pack: Annotated[int, Field(ge=0, lt=_MAX_PACKS), NOT_BOOLEAN] = 0
    """Which of those it flies with, or last flew with."""
    early: EarlyCause | None = None
    """Why it is returning before its time, if it is."""
    drone_fit: bool = True
    dock_fit: bool = True


class FlownSortie(Frozen):
    """What happened on a sortie, once the drone has landed."""

    id: Name
    drone: Name
    dock: Name
    launch: AwareDatetime
    land: AwareDatetime
    visits: Annotated[list[Visit], at_most(_MAX_VISITS)]
    energy_wh: Amount
    """Flight and sensing."""
    landing_pct: Percent
    early: EarlyCause | None = None
    """Why it came home before its time, if it did."""
