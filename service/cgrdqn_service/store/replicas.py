"""Which replicas are alive, and whose turn each fleet is."""

from dataclasses import dataclass
from functools import cached_property

from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.keys import FLEETS_KEY, POLICIES_KEY, REPLICAS_KEY
from cgrdqn_service.store.policies import policy_list

_ALIVE_MS = 1_500


@dataclass(frozen=True)
class Replicas:
    replicas: dict[str, str]
    """Each one's policy, in order of id."""
    fleets: list[str]
    policy_in_use: str | None

    def place_in_line(self, replica: str, fleet: str) -> int:
        """0 is first. Fleets are dealt out in turn; a replica holds no state, so moving one costs nothing."""
        return (list(self.replicas).index(replica) - self._turns.get(fleet, 0)) % len(self.replicas)

    @cached_property
    def _turns(self) -> dict[str, int]:
        return {fleet: turn for turn, fleet in enumerate(self.fleets)}


class ReplicaStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def beat(self, replica: str, policy: str) -> Replicas:
        return await self._run(replica, policy, _ALIVE_MS)

    async def get(self) -> Replicas:
        return await self._run()

    async def leave(self, replica: str) -> None:
        async with self._connection.open() as redis:
            await redis.hdel(REPLICAS_KEY, replica)

    async def _run(self, *args: str | int) -> Replicas:
        keys = [REPLICAS_KEY, FLEETS_KEY, POLICIES_KEY]
        _, (fleets, policies, *replicas) = await self._connection.run("beat", keys, *args)
        return Replicas(
            replicas={name.decode(): policy.decode() for name, policy in sorted(replicas)},
            fleets=sorted(name.decode() for name in fleets),
            policy_in_use=policy_list(policies).in_use,
        )
