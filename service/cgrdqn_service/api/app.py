"""The app factory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline

from cgrdqn.errors import CgrdqnError
from cgrdqn.scheduling.policy import Policy
from cgrdqn_service.api import problems, routes
from cgrdqn_service.api.guard import DOCS_ASSETS, Guard
from cgrdqn_service.coordinator import Coordinator
from cgrdqn_service.queries import Queries
from cgrdqn_service.slot_loop import keep_deciding
from cgrdqn_service.store import Store


def create_app(store: Store, policy: Policy, token: str) -> FastAPI:
    coordinator = Coordinator(store, policy)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        deciding = asyncio.create_task(keep_deciding(store, coordinator.decider))
        yield
        deciding.cancel()
        with suppress(asyncio.CancelledError):
            await deciding
        coordinator.decider.close()
        await store.connection.aclose()

    app: FastAPI = FastAPIOffline(
        title="cgrdqn",
        version=version("cgrdqn"),
        description="Authorize with the bearer token, then try the examples from the top down.",
        openapi_tags=[{"name": name} for name in routes.TAGS],
        lifespan=lifespan,
        redoc_url=None,
        static_url=DOCS_ASSETS,
        exception_handlers=dict.fromkeys([CgrdqnError, RequestValidationError], problems.handle),
    )
    app.add_middleware(Guard, token=token)
    for router in (
        routes.planning(coordinator),
        routes.fleets(coordinator),
        routes.protocol(coordinator),
        routes.history(Queries(store)),
        routes.removal(coordinator),
    ):
        app.include_router(router, prefix="/v1", responses=problems.DOCUMENTED)

    @app.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("docs")

    @app.get("/healthz", tags=["Health"], openapi_extra={"security": []})
    async def alive() -> dict[str, str]:
        return {"status": "alive"}

    @app.get("/readyz", tags=["Health"], openapi_extra={"security": []})
    async def ready() -> dict[str, str]:
        """503 while the store is away."""
        await store.connection.ping()
        return {"status": "ready"}

    schema = app.openapi()  # The guard is middleware, so FastAPI does not know of the token.
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}]
    return app
