"""One running copy of the service: its parts, wired together."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing

import uvloop
from sqlalchemy import URL

from cgrdqn.protocol import policies
from cgrdqn.scheduling.policy import Policy
from cgrdqn_service.archive.drain import Drain
from cgrdqn_service.archive.link import Link
from cgrdqn_service.archive.reader import Archive
from cgrdqn_service.archive.upkeep import ArchiveUpkeep
from cgrdqn_service.auth.tokens import Tokens
from cgrdqn_service.control.fleets import FleetControl
from cgrdqn_service.control.overrides import OverrideControl
from cgrdqn_service.counting.counter import Counter
from cgrdqn_service.decision.decider import Decider
from cgrdqn_service.decision.policies import PolicyKeeper
from cgrdqn_service.decision.slot_loop import SlotLoop
from cgrdqn_service.ingest.exchange import Exchange
from cgrdqn_service.ingest.tracks import TrackIntake
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.metrics import Metrics
from cgrdqn_service.perception.fuser import Fuser
from cgrdqn_service.queries.counts import CountQueries
from cgrdqn_service.queries.flows import Flows
from cgrdqn_service.queries.history import HistoryQueries
from cgrdqn_service.queries.replay import Replays
from cgrdqn_service.sorties.briefer import Briefer
from cgrdqn_service.sorties.directives import DirectiveControl
from cgrdqn_service.sorties.replanner import Replanner
from cgrdqn_service.stop import Stop
from cgrdqn_service.store import Store


class Replica:
    def __init__(
        self, store: Store, policy: Policy, admin_token: str, archive_url: URL | None = None
    ) -> None:
        self.id = f"{socket.gethostname():.40}-{secrets.token_hex(2)}"
        self.store, self.metrics, plan_queue = store, Metrics(store), JobQueue("plans and replays")
        link = Link(store, archive_url)
        self.archive, self.drain = Archive(store, link), Drain(store, link, self.id)
        self.archive_upkeep = ArchiveUpkeep(store, link, self.drain)
        self.tokens = Tokens(store, admin_token)
        self.policies = PolicyKeeper(store, policy)
        self._decider = Decider(store, self.policies, self.metrics, self.id)
        self._fuser, self._counter = Fuser(store), Counter(store, self.metrics)
        self._stepped_replanner = Replanner(store, self.metrics)
        self.fleets = FleetControl(
            store,
            self._decider,
            self._fuser,
            self._counter,
            self._stepped_replanner,
            self.policies,
            plan_queue,
        )
        self.exchange = Exchange(store)
        self.tracks = TrackIntake(store, self.metrics)
        self.overrides = OverrideControl(store)
        self.briefer, self.directives = Briefer(store, self.metrics), DirectiveControl(store)
        self.queries = HistoryQueries(store)
        self.flows = Flows(self.archive)
        self.counts = CountQueries(store, self.archive)
        self.replays = Replays(store, self.policies, plan_queue)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Run the background loops, on an event loop of their own so that none queues behind requests."""
        loop, stop = uvloop.new_event_loop(), Stop()
        with closing(loop), ThreadPoolExecutor(1, thread_name_prefix="loops") as thread:
            ended = thread.submit(loop.run_until_complete, self._run_loops(stop))
            try:
                yield
            finally:
                loop.call_soon_threadsafe(stop.set)
            ended.result()
        self._decider.close()
        self._fuser.close()
        self.counts.close()
        self._counter.close()
        self._stepped_replanner.close()
        await self.store.aclose()

    async def _run_loops(self, stop: Stop) -> None:
        async with asyncio.TaskGroup() as loops:
            loops.create_task(stop.repeat(self.policies.catch_up, every_s=0.25))
            slots = SlotLoop(self.store, self._decider, self.policies, self._fuser.request, stop)
            loops.create_task(slots.run())
            loops.create_task(Replanner(self.store, self.metrics).run(self.id, stop))
            loops.create_task(self.drain.run(stop))
            loops.create_task(stop.repeat(self._fuser.catch_up_requested, every_s=0.05))
            loops.create_task(stop.repeat(self._counter.take_turns, every_s=0.2))
            loops.create_task(stop.repeat(self.store.frames.expire, every_s=1))
            loops.create_task(stop.repeat(self.store.upkeep.run, every_s=1))
            loops.create_task(stop.repeat(self.store.frames.forget_gone_workers, every_s=5))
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
                for name, policy in replicas.policies.items()
            ]
        )
