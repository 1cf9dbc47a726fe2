"""A fleet's audit log and its trouble, merged into one list of events, newest first."""

from typing import Annotated

from pydantic import Field

from cgrdqn.protocol.access import AuditEntry
from cgrdqn.protocol.events import Event, EventPage, Topic
from cgrdqn_service.queries.event_words import is_order, of_entry, of_spell
from cgrdqn_service.queries.periods import Formatted
from cgrdqn_service.store import Store
from cgrdqn_service.store.fleets import WholeFleet

_BATCH = 250
_MOST_BATCHES = 20
_KINDS = {"drones": "drone_", "sites": "site_", "slots": "slots_"}


class LogQuery(Formatted):
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100
    before: Annotated[str, Field(pattern=r"^[0-9a-f-]{1,40}$")] | None = None
    """For the next page, the last page's `next_before`."""


class EventQuery(LogQuery):
    topic: Topic | None = None
    text: Annotated[str, Field(max_length=100)] = ""
    """Only events with this in their words, author, drone or site, in any letter case."""
    ongoing: bool = False
    """Only trouble that goes on, and orders that have not ended."""

    def finds(self, event: Event) -> bool:
        words = (event.summary, event.reason, event.author, event.cancelled_by, event.drone, event.site)
        return (
            event.kind.startswith(_KINDS.get(self.topic or "", ""))
            and (event.ongoing or not self.ongoing)
            and self.text.strip().casefold() in "\n".join(filter(None, words)).casefold()
        )


async def events(store: Store, fleet_id: str, query: EventQuery) -> EventPage:
    whole, before = await store.fleets.get_whole(fleet_id), query.before
    found: list[Event] = []
    for _ in range(_MOST_BATCHES):
        batch = [
            *(await _actions(store, whole, before) if query.topic in (None, "actions") else ()),
            *(await _troubles(store, whole, before) if query.topic != "actions" else ()),
        ]
        # Each log gave its newest, so only that many of the two together are sure to have none missing.
        batch = sorted(batch, key=lambda event: event.id, reverse=True)[:_BATCH]
        found += filter(query.finds, batch)
        if len(found) > query.limit:
            return EventPage(events=found[: query.limit], next_before=found[query.limit - 1].id)
        if len(batch) < _BATCH:
            return EventPage(events=found, next_before=None)
        before = batch[-1].id
    return EventPage(events=found, next_before=before)


async def _troubles(store: Store, whole: WholeFleet, before: str | None) -> list[Event]:
    fleet = whole.fleet
    spells = [*whole.memory.trouble.spells, *await store.history.spells(fleet.id, before, _BATCH)]
    by_id = {spell.id(fleet.clock): spell for spell in spells}  # One may have closed between the two reads.
    newest = sorted((each for each in by_id if not before or each < before), reverse=True)[:_BATCH]
    names = {site.id: f"{site.name} ({site.id})" for site in fleet.spec.sites if site.name}
    return list(filter(None, (of_spell(by_id[each], fleet.clock, names) for each in newest)))


async def _actions(store: Store, whole: WholeFleet, before: str | None) -> list[Event]:
    fleet = whole.fleet
    entries = (await store.audit.page(fleet.id, before, _BATCH)).entries
    later = await store.audit.since(fleet.id, before, _BATCH * _MOST_BATCHES) if before else []
    cancellations = _cancellations([*reversed(entries), *later])
    return [of_entry(entry, cancellations.get(entry.id), fleet.clock.now) for entry in entries]


def _cancellations(oldest_first: list[AuditEntry]) -> dict[str, AuditEntry]:
    """Return the entry that cancelled each order, by the id of the order's entry."""
    orders, found = {}, {}
    for entry in oldest_first:
        order = entry.action.partition("_")[0], entry.detail.get("id")
        if is_order(entry):
            orders[order] = entry.id
        elif entry.action.endswith("_cancelled") and order in orders:
            found[orders.pop(order)] = entry
    return found
