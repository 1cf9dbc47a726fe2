"""Reading and saving a docked fleet's books and check-ins. Each call is safe to repeat."""

import secrets
from collections.abc import Collection

from cgrdqn.protocol.access import AuditEntry
from cgrdqn.protocol.flying.briefings import CHECK_IN_S, CheckIn
from cgrdqn_service.store import scripts
from cgrdqn_service.store.audit import log_entry, stored
from cgrdqn_service.store.connection import MAX_FLEETS, Connection
from cgrdqn_service.store.flying.records import Books, Heard, Ledger, SortieVitals, StandingPlan
from cgrdqn_service.store.keys import Keys

_CONTEST_MS = 3 * CHECK_IN_S * 1000
"""Long enough for a twin that is alive to check in again, and so prolong it."""


class SortieStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._last_read: dict[str, Books] = {}

    async def books(self, fleet: str) -> Books:
        """Return the plan and the ledger. Each is sent and parsed only if it has changed."""
        keys, last = Keys(fleet), self._last_read.get(fleet) or Books()
        read = await self._connection.run(
            scripts.READ_SORTIES, [keys.fleet, keys.sorties], last.plan_version, last.ledger_version
        )
        same_plan, same_ledger = (
            read.plan_version == last.plan_version,
            read.ledger_version == last.ledger_version,
        )
        if same_plan and same_ledger and read.run == last.run:
            return last
        books = Books(
            run=read.run,
            plan_version=read.plan_version,
            plan=last.plan if same_plan else StandingPlan.model_validate_json(read.plan or "{}"),
            ledger_version=read.ledger_version,
            ledger=last.ledger if same_ledger else Ledger.model_validate_json(read.ledger or "{}"),
        )
        if len(self._last_read) > MAX_FLEETS:  # Some have been deleted.
            self._last_read = {}
        self._last_read[fleet] = books
        return books

    async def save(
        self,
        fleet: str,
        read: Books,
        record: StandingPlan | Ledger,
        entry: AuditEntry | None = None,
        vitals: SortieVitals | None = None,
    ) -> bool:
        """Replace the plan or the ledger. Return False if either has changed since `read`."""
        keys, name = Keys(fleet), "ledger" if isinstance(record, Ledger) else "plan"
        (verdict,) = await self._connection.run(
            scripts.SAVE_SORTIES,
            [keys.fleet, keys.sorties, keys.audit],
            *(read.run, read.plan_version, read.ledger_version),
            *(name, secrets.token_hex(8), record.model_dump_json(), stored(entry) if entry else ""),
            vitals.model_dump_json() if vitals else "",
        )
        if entry and verdict == "ok":
            log_entry(entry, fleet)
        return verdict == "ok"

    async def check_in(self, fleet: str, drone: str, sent: CheckIn) -> None:
        """Keep a check-in as the drone's latest, unless its process has sent a later one."""
        keys, values = Keys(fleet), (sent.instance, sent.seq, sent.state.model_dump_json(), _CONTEST_MS)
        await self._connection.run(scripts.CHECK_IN, [keys.fleet, keys.check_ins], drone, *values)

    async def vitals(self, fleets: Collection[str]) -> dict[str, SortieVitals]:
        """Return the vitals of those of the fleets that have had a plan."""
        async with self._connection.open() as redis, redis.pipeline(transaction=False) as batch:
            for fleet in fleets:
                batch.hget(Keys(fleet).sorties, "vitals")
            found = zip(fleets, await batch.execute(), strict=True)
        return {fleet: SortieVitals.model_validate_json(text) for fleet, text in found if text}

    async def heard(self, fleet: str) -> dict[str, Heard]:
        async with self._connection.open() as redis:
            entries = await redis.hgetall(Keys(fleet).check_ins)
        return {drone.decode(): Heard.parse(entries[drone]) for drone in sorted(entries)}
