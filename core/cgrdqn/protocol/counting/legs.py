"""Correcting one site's legs."""

from typing import Annotated

from pydantic import BaseModel

from cgrdqn.model.settings import Frozen, at_most
from cgrdqn.model.site import MAX_LEGS, Leg
from cgrdqn.protocol.access import Why

_Legs = Annotated[tuple[Leg, ...], at_most(MAX_LEGS)]


class LegsChange(Frozen):
    legs: _Legs
    """Two to eight. With none, they are proposed from the tracks."""
    reason: Why
    replaces: _Legs | None = None
    """The given legs that the change was made from, or an empty list for proposed ones. If the site now
    has others, the change is refused."""


class LegsSet(BaseModel):
    legs: tuple[Leg, ...]
    """Those now in force, which are the proposed ones if none was given."""
    warnings: list[str]
