"""One running copy of the service: its parts, wired together."""

import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cgrdqn.protocol import policies
from cgrdqn.scheduling.policy import Policy
from cgrdqn_service.auth.tokens import Access
from cgrdqn_service.control.fleets import FleetControl
from cgrdqn_service.control.overrides import OverrideControl
from cgrdqn_service.decision.decider import Decider
from cgrdqn_service.decision.policies import PolicyKeeper
from cgrdqn_service.decision.slot_loop import SlotLoop
from cgrdqn_service.ingest.exchange import Exchange
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.metrics import Metrics
from cgrdqn_service.perception.fuser import Fuser
from cgrdqn_service.queries.history import Queries
from cgrdqn_service.queries.replay import Reviews
from cgrdqn_service.store import Store


class Replica:
    def __init__(self, store: Store, policy: Policy, admin_token: str) -> None:
        self.id = f"{socket.gethostname():.40}-{secrets.token_hex(2)}"
        self.store, self.metrics, what_ifs = store, Metrics(store), JobQueue("plans and replays")
        self.access = Access(store, admin_token)
        self.policies = PolicyKeeper(store, policy)
        self._decider = Decider(store, self.policies, self.metrics, self.id)
        self._fuser = Fuser(store)
        self.coordinator = FleetControl(store, self._decider, self._fuser, self.policies, what_ifs)
        self.exchange = Exchange(store)
        self.overriding = OverrideControl(store)
        self.queries = Queries(store)
        self.reviews = Reviews(store, self.policies, what_ifs)

    @asynccontextmanager
    async def deciding(self) -> AsyncIterator[None]:
        with SlotLoop(self.store, self._decider, self._fuser, self.policies).running():
            yield
        self._decider.close()
        self._fuser.close()
        await self.store.aclose()

    async def peers(self) -> policies.ReplicaList:
        replicas = await self.store.replicas.get()
        return policies.ReplicaList(
            replicas=[
                policies.Replica(
                    id=name,
                    policy=policy,
                    fleets=[f for f in replicas.fleets if not replicas.place_in_line(name, f)],
                )
                for name, policy in replicas.replicas.items()
            ]
        )
