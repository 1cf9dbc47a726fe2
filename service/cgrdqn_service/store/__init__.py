"""Everything that touches Redis."""

from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.drones import DroneStore
from cgrdqn_service.store.fleets import FleetStore
from cgrdqn_service.store.history import HistoryStore


class Store:
    def __init__(self, url: str) -> None:
        self.connection = Connection(url)
        self.fleets = FleetStore(self.connection)
        self.drones = DroneStore(self.connection)
        self.history = HistoryStore(self.connection)
