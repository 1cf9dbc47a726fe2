"""The policies that a service keeps, and the replicas that run them."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from cgrdqn.model.settings import Frozen
from cgrdqn.protocol.access import Why

MAX_POLICY_BYTES = 10_000_000
DIGEST_PATTERN = r"^[0-9a-f]{12}$"
Digest = Annotated[str, Field(pattern=DIGEST_PATTERN)]
"""The start of a policy file's SHA-256."""


class PolicyCheck(BaseModel):
    """The result of a short simulated trial of a policy against `myopic`."""

    digest: str
    slots: int
    met_share: float
    myopic_met_share: float
    sensing_wh: float
    myopic_sensing_wh: float
    failures: list[str]
    """Empty if it passed."""


class KeptPolicy(PolicyCheck):
    added_by: str
    added_at: datetime


class PolicyList(BaseModel):
    policies: list[KeptPolicy] = []
    used: list[str] = []
    """Digests in order of use. The last is current; a rollback drops it. If empty, replicas use their own."""

    @property
    def in_use(self) -> str | None:
        return self.used[-1] if self.used else None


class UsePolicy(Frozen):
    digest: Digest
    reason: Why
    despite_check: bool = False
    """Use the policy even if it failed its trial, as one trained for a very different fleet may."""


class RollBack(Frozen):
    reason: Why
    from_digest: Digest | None = None
    """Roll back only if this is in use, so that a repeated request cannot go back twice."""


class Replica(BaseModel):
    id: str
    policy: str
    fleets: list[str]
    """The fleets that this replica is first in line to schedule."""


class ReplicaList(BaseModel):
    replicas: list[Replica]
