"""A fleet's events: what people changed, and the trouble that it had."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from cgrdqn.protocol.access import Action

TroubleKind = Literal[
    "drone_lost",
    "drone_faulty",
    "drone_astray",
    "site_unmet",
    "slots_missed",
    "slots_late",
    "slots_fallback",
]
Topic = Literal["actions", "trouble", "drones", "sites", "slots"]
"""`actions` is the audit log. The last three are parts of `trouble`."""


class Event(BaseModel):
    id: str
    time: datetime
    """When it was done, or began."""
    ends_at: datetime | None = None
    """When it ended, or an override will. Null for trouble that goes on, and for what took no time."""
    ongoing: bool = False
    kind: Action | TroubleKind
    summary: str
    drone: str | None = None
    site: str | None = None
    author: str | None = None
    reason: str | None = None
    """Its author's reason, or the cause of trouble."""
    cancelled_by: str | None = None
    slots: int | None = None
    """For trouble, in how many slots it was found. If it comes back within a minute, it is one event."""


class EventPage(BaseModel):
    events: list[Event]
    next_before: str | None
    """Null on the last page. A search gives up after 5,000 events, so a page may be short but not last."""
