"""A replica's link to the archive, which it may use only if that is the store's own."""

import sqlalchemy as sa

from cgrdqn_service.archive.database import ArchiveError, Database, Header
from cgrdqn_service.store import Store

NO_ARCHIVE = (
    "there is no archive, so counts and totals pile up in Redis. Give every replica the same "
    "--archive-url or CGRDQN_ARCHIVE_URL: postgresql://USER:PASSWORD@HOST/DATABASE. "
    "A lone replica with a lasting disk may use sqlite:///PATH"
)


class Link:
    def __init__(self, store: Store, url: sa.URL | None) -> None:
        self._store, self.database = store, Database(url) if url else None
        self.seen_id = ""
        """The id of the archive that the URL last led to."""

    async def header(self) -> Header | None:
        """Return the header of the archive that the URL leads to, whoever's it is. None without a URL."""
        if not self.database:
            return None
        header = await self.database.probe()
        self.seen_id = "" if header.moved_to else header.id
        if header.moved_to:
            raise self.database.fault(f"it was moved to {header.moved_to}. Restart with that --archive-url")
        return header

    async def open(self) -> tuple[Database, Header] | None:
        """Return the store's archive, or None if there is none and the store holds everything."""
        header, own = await self.header(), await self._store.binding.get()
        if not (self.database and header):
            if own:
                raise ArchiveError(
                    f"this store's archive is {own.place}, and this replica has none. "
                    "Give it that --archive-url or CGRDQN_ARCHIVE_URL"
                )
            return None
        if own and own.id != header.id:
            raise ArchiveError(
                f"{self.database.place} holds archive {header.id}, but this store's is {own.id}, last at "
                f"{own.place}. Give every replica that one's --archive-url, or bring it here with "
                "`cgrdqn archive move`. If it is lost, run `cgrdqn archive adopt`"
            )
        return self.database, header
