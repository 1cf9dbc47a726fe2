"""Which replicas are alive, and whose turn each fleet is."""

from dataclasses import dataclass
from functools import cached_property

from cgrdqn_service.store import scripts
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.keys import FLEETS_KEY, REPLICAS_KEY
from cgrdqn_service.store.timekeeping import as_text, seen_at

_ALIVE_MS = 1_500


@dataclass(frozen=True)
class Replicas:
    policies: dict[str, str]
    """The digest of each live replica's policy, in order of the replica's id."""
    fleets: list[str]

    def place_in_line(self, replica: str, fleet: str) -> int:
        """Return the replica's place in line to decide the fleet, 0 being first. Fleets go round-robin."""
        return (list(self.policies).index(replica) - self._turns.get(fleet, 0)) % len(self.policies)

    @cached_property
    def _turns(self) -> dict[str, int]:
        return {fleet: turn for turn, fleet in enumerate(self.fleets)}


class ReplicaStore(StorePart):
    async def beat(self, replica: str, policy: str) -> Replicas:
        await self._connection.now(converge=True)
        earliest_ms, _ = self._connection.clock.window_ms()
        return await self._run(replica, policy, _ALIVE_MS, as_text(seen_at(earliest_ms)))

    async def get(self) -> Replicas:
        return await self._run()

    async def leave(self, replica: str) -> None:
        async with self._connection.open() as redis:
            await redis.hdel(REPLICAS_KEY, replica)

    async def _run(self, *args: str | int) -> Replicas:
        alive = await self._connection.run(scripts.HEARTBEAT, [REPLICAS_KEY, FLEETS_KEY], *args)
        return Replicas(dict(sorted(alive.policy_by_replica)), sorted(alive.fleets))
