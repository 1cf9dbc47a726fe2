"""The app factory."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from sqlalchemy import URL

from cgrdqn.protocol.views import ConsoleSettings
from cgrdqn.scheduling.policy import Policy
from cgrdqn_service.api import problems, routes
from cgrdqn_service.api.guard import Guard, GuardedRoute
from cgrdqn_service.api.readiness import Readiness
from cgrdqn_service.api.routes import (
    administration,
    answers,
    archive,
    console,
    control,
    counts,
    fleets,
    perception,
    protocol,
    sorties,
)
from cgrdqn_service.replica import Replica
from cgrdqn_service.store import Store


def create_app(
    store: Store,
    policy: Policy,
    admin_token: str,
    shown: ConsoleSettings | None = None,
    archive_url: URL | None = None,
) -> FastAPI:
    shown = shown or ConsoleSettings()
    replica = Replica(store, policy, admin_token, archive_url)
    readiness = Readiness(store.connection.ping)

    class Route(GuardedRoute):
        guard = Guard(replica)

    guarded = APIRouter(route_class=Route, responses=problems.DOCUMENTED)
    for group in (
        protocol,
        sorties,
        fleets,
        perception,
        control,
        answers,
        counts,
        administration,
        archive,
    ):  # The busiest come first.
        group.add_routes(guarded, replica)
    console.add_routes(guarded, replica, shown)

    app: FastAPI = FastAPIOffline(
        title="cgrdqn",
        version=version("cgrdqn"),
        description="Authorize with an admin's token, then try the examples from the top down, as far as "
        "Health. The sections after that need a file or an id of your own.",
        openapi_tags=[{"name": name} for name in routes.TAGS]
        + [{"name": name, "description": needs} for name, needs in routes.TAGS_WITHOUT_EXAMPLES.items()],
        routes=guarded.routes,
        lifespan=lambda _: replica.running(),
        redoc_url=None,
        static_url="/docs-assets",
        exception_handlers=dict.fromkeys(problems.EXPECTED, problems.handle),
    )

    app.mount("/console", console.ConsoleFiles(shown))

    @app.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("console/")

    @app.get("/healthz", tags=["Health"], openapi_extra={"security": []})
    async def alive() -> dict[str, str]:
        return {"status": "alive"}

    @app.get(
        "/readyz", tags=["Health"], openapi_extra={"security": []}, responses={503: problems.DOCUMENTED[503]}
    )
    async def ready() -> dict[str, str]:
        """Return 503 while the store is unreachable, full, or not set up safely."""
        await readiness.check()
        return {"status": "ready"}

    schema = app.openapi()  # FastAPI does not know of the guard's token.
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}]
    return app
