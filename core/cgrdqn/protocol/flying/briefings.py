"""A docked fleet's check-ins, and the briefings that answer them."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field

from cgrdqn.model.settings import Frozen, Name, at_most
from cgrdqn.model.site import OMITTED_IF_UNSET
from cgrdqn.protocol.flying.flights import EarlyCause, FlightState, FlownSortie
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn.protocol.reports import Counter

CHECK_IN_S = 5
"""How often a drone checks in when nothing about its flight has changed."""
LEAVE_S = 5
"""Leave to launch lapses this long after it was asked for."""
MAX_FLOWN = 10

RefusalCause = Literal[
    "not_planned",
    "launched",
    "not_its_time",
    "contested",
    "may_be_airborne",
    "not_released",
    "held",
    "grounded",
    "unfit",
    "charge",
    "wind",
    "wind_unknown",
    "rain",
    "temperature",
    "max_airborne",
    "separation",
]


class CheckIn(Frozen):
    instance: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    """Chosen at random when the process starts. Leave for a sortie goes to one instance only."""
    seq: Counter
    """A number that rises with every check-in of an instance, even a retry."""
    state: FlightState
    asks_leave: Name | None = None
    """The id of the sortie that it would launch now."""
    launched: Name | None = None
    """The id of the last sortie that this instance launched. Leave for any other was not used."""
    flown: Annotated[tuple[FlownSortie, ...], at_most(MAX_FLOWN)] = ()
    """Send each until a check-in with it is answered."""
    resumed: Annotated[Sortie | None, OMITTED_IF_UNSET] = None
    """For a simulated fleet that joins a survey under way: the sortie being flown. A real one ignores it."""


class Refusal(BaseModel):
    cause: RefusalCause
    detail: str


class Recall(BaseModel):
    sortie: str
    at: AwareDatetime
    """When to turn for home."""
    cause: EarlyCause


class Briefing(BaseModel):
    time: AwareDatetime
    """The fleet's clock."""
    next: Sortie | None = None
    """The drone's next sortie. It is only advice until there is leave for it."""
    leave: str | None = None
    """The id of the sortie that may be launched now, once."""
    refusal: Refusal | None = None
    """Why the leave asked for is not given."""
    recall: Recall | None = None
