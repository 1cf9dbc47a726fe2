"""The archive's state, and deleting from it."""

from typing import Annotated

from fastapi import APIRouter, Query

from cgrdqn.protocol.archive import Adoption, ArchiveStatus
from cgrdqn_service.api.guard import Caller, allow
from cgrdqn_service.api.routes import FLEET, READERS, FleetInPath
from cgrdqn_service.archive.reader import period_of
from cgrdqn_service.queries.periods import Erasure
from cgrdqn_service.replica import Replica


def add_routes(router: APIRouter, replica: Replica) -> None:
    upkeep = replica.archive_upkeep

    @router.get("/v1/archive", tags=["Archive"])
    @allow(*READERS)
    async def archive_status() -> ArchiveStatus:
        """Return where the archive is, whether it takes rows, and the fleets that it holds."""
        return await upkeep.status()

    @router.post("/v1/archive/adopt", tags=["Revoking and erasing"])
    @allow(max_body_bytes=16_000)
    async def adopt_archive(request: Adoption, by: Caller) -> ArchiveStatus:
        """Give up the store's archive as lost, and carry on with the one that this replica was given."""
        return await upkeep.adopt(request.reason, by)

    @router.delete(FLEET + "/archive", tags=["Revoking and erasing"])
    @allow()
    async def delete_archive(
        fleet: FleetInPath, what: Annotated[Erasure, Query()], by: Caller
    ) -> ArchiveStatus:
        """Delete a period's counts and hourly totals, or all, of every fleet that has had this id."""
        await upkeep.delete(fleet, period_of(what.since, what.until), what.reason, by)
        return await upkeep.status()
