"""Counting's work in the store: the sites that are due, and what counting one of them changes."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import BaseModel, PlainValidator, TypeAdapter
from pydantic_core import to_json

from cgrdqn.counting import Tally
from cgrdqn.model.site import Leg
from cgrdqn.protocol.counting.counts import CountBin
from cgrdqn.traffic.decay import DecayingMean
from cgrdqn_service.fleet import Fleet, ProposedLegs
from cgrdqn_service.store.archiving.outbox import outbox_keys
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.counting.bins import described_sites, entries_of
from cgrdqn_service.store.counting.tracks import marking_keys
from cgrdqn_service.store.keys import COUNTING_KEY, Keys
from cgrdqn_service.store.scripts import Changed, Script

_MINUTE = TypeAdapter(tuple[int, Tally])


class CounterState(BaseModel):
    version: int = 0
    """Counts writes, so that a replica notices another's. It is not a format version."""
    began_ms: int
    propose_at_ms: int = 0
    """When legs are next looked for in the tracks."""
    legs: tuple[Leg, ...] = ()
    """Those that the latest minutes were counted by."""


def _marks(flat: list[bytes]) -> dict[int, int]:
    pairs = zip(flat[::2], flat[1::2], strict=True)
    return {int(minute): int(number) for minute, number in pairs if minute.isdigit()}


class DueSite(NamedTuple):
    id: str
    now_ms: int
    due_ms: int
    state_text: bytes
    marks: Annotated[dict[int, int], PlainValidator(_marks)]
    """By minute since 1970, a number that rises with each change to its watches since it was counted."""
    minutes: list[bytes]

    def state(self) -> CounterState:
        if self.state_text:
            return CounterState.model_validate_json(self.state_text)
        return CounterState(began_ms=self.now_ms)

    def tallies(self) -> dict[int, Tally]:
        """Return the tallies of its recent minutes."""
        return dict(map(_MINUTE.validate_json, self.minutes))


class Recount(NamedTuple):
    """What counting a site changes. The defaults forget it."""

    done: Sequence[int]
    """The marked minutes that need no more counting."""
    state: CounterState | None = None
    tallies: Sequence[tuple[int, Tally]] = ()
    bins: Sequence[CountBin] = ()
    flow: DecayingMean | None = None
    proposed: ProposedLegs | None = None
    failures: Sequence[str] = ()


class _Claimed(NamedTuple):
    verdict: str
    site: DueSite | None = None


_CLAIM = Script("counting/claim", _Claimed, "counting/marks")
_SAVE = Script("counting/save", Changed, "outbox/shared")


class CountingStore(StorePart):
    async def fleets(self) -> list[str]:
        """Return the fleets that may have a site to count."""
        async with self._connection.open() as redis:
            return sorted(name.decode() for name in await redis.smembers(COUNTING_KEY))

    async def claim(self, fleet: str, *, is_preview: bool = False) -> DueSite | None:
        keys = Keys(fleet)
        return (
            await self._connection.run(_CLAIM, [*marking_keys(keys), keys.counters], int(is_preview))
        ).site

    async def save(self, fleet: Fleet, site: DueSite, recount: Recount, *, is_preview: bool = False) -> None:
        """Save a count and post its bins to the archive, unless another replica has counted meanwhile."""
        keys, state = Keys(fleet.id), recount.state
        result = {
            "is_preview": is_preview,
            "done": recount.done,
            "state": state.model_dump_json() if state else "",
            "waits_until_ms": state.propose_at_ms if state and not state.legs else 0,
            "tallies": {each[0]: _MINUTE.dump_json(each) for each in recount.tallies},
            "flow": to_json(recount.flow) if recount.flow else "",
            "legs": to_json(recount.proposed) if recount.proposed else "",
        }
        legs = state.legs if state else ()
        described = [each.model_copy(update={"legs": legs}) for each in described_sites(fleet, {site.id})]
        entries = entries_of(described, recount.bins) if recount.bins else []
        await self._connection.run(
            _SAVE,
            [*outbox_keys(fleet.id), keys.due, keys.counters, keys.uncounted(site.id), keys.minutes(site.id)],
            *(fleet.id, site.id, site.state_text, to_json(site.marks), to_json(result)),
            *(word for entry in entries for word in (entry.key, entry.payload)),
        )
