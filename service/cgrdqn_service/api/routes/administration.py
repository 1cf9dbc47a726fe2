"""Tokens, policies, replicas and metrics."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from cgrdqn.protocol import policies
from cgrdqn.protocol.access import IssuedToken, Principal, TokenList, TokenRequest
from cgrdqn.protocol.fleets import ID_PATTERN
from cgrdqn_service.api import examples
from cgrdqn_service.api.examples import example
from cgrdqn_service.api.guard import Caller, allow
from cgrdqn_service.api.routes import READERS, file_body
from cgrdqn_service.replica import Replica


def add_routes(router: APIRouter, replica: Replica) -> None:
    tokens, keeper = replica.tokens, replica.policies

    @router.post("/v1/tokens", tags=["Tokens"])
    @allow(max_body_bytes=16_000)
    async def issue_token(
        request: Annotated[TokenRequest, example(examples.TOKEN)], by: Caller, response: Response
    ) -> IssuedToken:
        """Issue a token. It appears in this reply and never again."""
        response.headers["Cache-Control"] = "no-store"
        return await tokens.issue(request, by)

    @router.get("/v1/tokens", tags=["Tokens"])
    @allow()
    async def list_tokens() -> TokenList:
        return await tokens.all()

    @router.delete("/v1/tokens/{id}", tags=["Revoking and erasing"])
    @allow()
    async def revoke_token(id: Annotated[str, Path(pattern=ID_PATTERN)], by: Caller) -> Principal:
        """Revoke a token. The reply comes once no replica can still accept it."""
        return await tokens.revoke(id, by)

    @router.get("/v1/me", tags=["Tokens"])
    @allow(*READERS, "gateway", "drone")
    async def me(caller: Caller) -> Principal:
        """Return the name, role and scope of the caller's token."""
        return caller

    @router.post("/v1/policies", tags=["Policies"], openapi_extra=file_body())
    @allow(max_body_bytes=policies.MAX_POLICY_BYTES)
    async def add_policy(request: Request, by: Caller) -> policies.KeptPolicy:
        """Check a policy file in a simulation of a few seconds, and store it without using it yet."""
        return await keeper.add(await request.body(), by)

    @router.get("/v1/policies", tags=["Policies"])
    @allow(*READERS)
    async def list_policies() -> policies.PolicyList:
        return await keeper.list()

    @router.post("/v1/policies/use", tags=["Policies"])
    @allow(max_body_bytes=16_000)
    async def use_policy(request: policies.UsePolicy, by: Caller) -> policies.PolicyList:
        """Use a stored policy. Every replica switches within a second, between two decisions."""
        return await keeper.use(request, by)

    @router.post("/v1/policies/rollback", tags=["Policies"])
    @allow("operator", max_body_bytes=16_000)
    async def roll_back_policy(request: policies.RollBack, by: Caller) -> policies.PolicyList:
        """Go back to the policy that was in use before."""
        return await keeper.roll_back(request, by)

    @router.delete("/v1/policies/{digest}", tags=["Policies"])
    @allow()
    async def remove_policy(
        digest: Annotated[str, Path(pattern=policies.DIGEST_PATTERN)], by: Caller
    ) -> policies.PolicyList:
        return await keeper.remove(digest, by)

    @router.get("/v1/replicas", tags=["Health"])
    @allow(*READERS)
    async def list_replicas() -> policies.ReplicaList:
        return await replica.peers()

    @router.get(
        "/metrics", tags=["Health"], response_class=Response, responses={200: {"content": {"text/plain": {}}}}
    )
    @allow(*READERS, cached_token_ok=True)
    async def metrics() -> Response:
        """Return metrics in Prometheus's text format."""
        text = await replica.metrics.exposition(replica.id, keeper.current.digest, not replica.drain.fault)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
