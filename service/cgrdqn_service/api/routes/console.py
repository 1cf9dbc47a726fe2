"""The console's static files, and the routes that supply its map and timeline."""

import re
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.staticfiles import StaticFiles

from cgrdqn.errors import InputError
from cgrdqn.protocol.reports import Counter
from cgrdqn.protocol.views import ConsoleSettings, Timeline, View
from cgrdqn_service.api.guard import allow
from cgrdqn_service.api.routes import FLEET, READERS, FleetInPath
from cgrdqn_service.queries.map_view import view
from cgrdqn_service.queries.periods import Moment
from cgrdqn_service.queries.timeline import timeline
from cgrdqn_service.replica import Replica

_WEB = Path(__file__).parents[2] / "web"


def add_routes(router: APIRouter, replica: Replica, settings: ConsoleSettings) -> None:
    @router.get(FLEET + "/view", tags=["Console"])
    @allow(*READERS)
    async def fleet_view(fleet: FleetInPath, moment: Annotated[Moment, Query()]) -> View:
        """Return every site and drone in one slot, at the positions that the decision expected."""
        return await view(replica.store, replica.queries.queue, fleet, moment)

    @router.get(FLEET + "/timeline", tags=["Console"])
    @allow(*READERS)
    async def fleet_timeline(
        fleet: FleetInPath,
        before_slot: Counter | None = None,
        slots: Annotated[int, Query(ge=1, le=300)] = 90,
    ) -> Timeline:
        """Return a page of slots, each with the levels commanded and reported and the fleet's figures."""
        return await timeline(replica.store, replica.queries, fleet, before_slot, slots)

    @router.get("/v1/console", tags=["Console"])
    @allow(*READERS)
    async def console_settings() -> ConsoleSettings:
        """Return the console's settings. This needs a token, as a tile server's URL may hold a key."""
        return settings


class ConsoleFiles(StaticFiles):
    """The console's files, with a content security policy that allows no other origin but for map tiles."""

    def __init__(self, settings: ConsoleSettings) -> None:
        super().__init__(directory=_WEB, html=True)
        images = f"'self' data: {tile_origin(settings.map_tiles)}" if settings.map_tiles else "'self' data:"
        self._headers = {
            "Content-Security-Policy": f"default-src 'self'; img-src {images}; base-uri 'none'; "
            "form-action 'none'; frame-ancestors 'none'",
            "Referrer-Policy": "strict-origin",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-cache",
        }

    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers.update(self._headers)
        return response


def tile_origin(template: str) -> str:
    if not (found := re.match(r"https?://(\{s\}\.)?[\w.-]+(:\d+)?(?=/.*\{z\})", template, re.ASCII)):
        raise InputError("--map-tiles: expected an address such as https://tiles.example.org/{z}/{x}/{y}.png")
    return found[0].replace("{s}", "*")
