"""Spells of trouble: a drone, a site or the schedule going wrong in one way, for a run of slots."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from pydantic import BaseModel

from cgrdqn_service.clock import SlotClock

QUIET_MS = 60_000
"""Trouble that comes back within this time is the same spell, so that a flickering fault is one event."""


class Spell(NamedTuple):
    kind: str
    """A `TroubleKind`, unless a later release stored it."""
    subject: str
    """The drone's or site's id. Empty for slots."""
    cause: str
    first_slot: int
    last_slot: int
    slots: int = 1
    """How many slots between those two had the trouble."""
    is_ongoing: bool = True

    @property
    def key(self) -> tuple[str, str, str]:
        """What makes two spells the same trouble. A drone's faults are separate; a site's causes are not."""
        return self.kind, self.subject, self.cause if self.kind == "drone_faulty" else ""

    def id(self, clock: SlotClock) -> str:
        """Return an id that sorts by when the spell began, among the audit log's."""
        began_ms = clock.epoch_ms + self.first_slot * clock.slot_ms
        return f"{1000 * began_ms:016}-{zlib.crc32(' '.join(self.key).encode()):08x}"


class Trouble(BaseModel):
    """The part of a decision's memory that follows trouble."""

    spells: list[Spell] = []
    """Those that go on, or ended too lately to be closed."""
    causes: dict[int, dict[str, str]] = {}
    """By slot that has not ended, and then by site: why its schedule left the site unmet."""
    late_slots: int | None = None
    """The fleet's count of late slots at the last decision."""


def followed(
    spells: Iterable[Spell], found: Iterable[Spell], slot: int, slot_ms: int
) -> tuple[list[Spell], list[Spell]]:
    """Return the open spells and the closed ones, once what the decision of `slot` found is added."""
    by_key = {spell.key: spell._replace(is_ongoing=False) for spell in spells}
    for new in found:
        if (old := by_key.get(new.key)) is None:
            by_key[new.key] = new
        elif new.last_slot > old.last_slot:
            slots = old.slots + min(new.slots, new.last_slot - old.last_slot)
            by_key[new.key] = new._replace(first_slot=old.first_slot, slots=slots)
    # Trouble is found up to three slots behind the one being decided.
    quiet_from = slot - 3 - QUIET_MS // slot_ms
    is_open = {key: spell.is_ongoing or spell.last_slot >= quiet_from for key, spell in by_key.items()}
    return (
        [spell for key, spell in by_key.items() if is_open[key]],
        [spell for key, spell in by_key.items() if not is_open[key]],
    )
