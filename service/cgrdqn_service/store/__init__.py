"""Everything that touches Redis."""

from cgrdqn_service.store.archiving.binding import Binding
from cgrdqn_service.store.archiving.handover import Handover
from cgrdqn_service.store.archiving.outbox import Outbox
from cgrdqn_service.store.audit import AuditStore
from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.counting.tracks import TrackStore
from cgrdqn_service.store.counting.work import CountingStore
from cgrdqn_service.store.decisions import DecisionStore
from cgrdqn_service.store.drones import DroneStore
from cgrdqn_service.store.fleets import FleetStore
from cgrdqn_service.store.flying.sorties import SortieStore
from cgrdqn_service.store.history import HistoryStore
from cgrdqn_service.store.perception.frame_contents import FrameContents
from cgrdqn_service.store.perception.frames import FrameStore
from cgrdqn_service.store.perception.scans import ScanStore
from cgrdqn_service.store.policies import PolicyStore
from cgrdqn_service.store.replicas import ReplicaStore
from cgrdqn_service.store.tokens import TokenStore
from cgrdqn_service.store.upkeep import Upkeep


class Store:
    def __init__(self, url: str, frames_url: str | None = None) -> None:
        """`frames_url` names an optional second Redis, which holds only the raw frames' bytes."""
        self.connection = Connection(url)
        self.fleets = FleetStore(self.connection)
        self.decisions = DecisionStore(self.connection)
        self.drones = DroneStore(self.connection)
        self.history = HistoryStore(self.connection)
        frames_connection = Connection(frames_url) if frames_url else self.connection
        self._contents = FrameContents(frames_connection, is_shared=not frames_url)
        self.frames = FrameStore(self.connection, self._contents)
        self.scans = ScanStore(self.connection)
        self.counting = CountingStore(self.connection)
        self.tracks = TrackStore(self.connection)
        self.sorties = SortieStore(self.connection)
        self.outbox = Outbox(self.connection)
        self.handover = Handover(self.connection)
        self.binding = Binding(self.connection)
        self.audit = AuditStore(self.connection)
        self.tokens = TokenStore(self.connection)
        self.policies = PolicyStore(self.connection)
        self.replicas = ReplicaStore(self.connection)
        self.upkeep = Upkeep(self.connection)

    async def aclose(self) -> None:
        for connection in {self.connection, self._contents.connection}:
            await connection.aclose()
