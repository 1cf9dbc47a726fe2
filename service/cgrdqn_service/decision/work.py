"""A decision's computation, from the claimed records to the commit. It runs in a thread."""

import math
import time
from dataclasses import dataclass, field

from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.forcing import decide_under, explain_under
from cgrdqn.scheduling.scheduler import Scheduler
from cgrdqn_service.decision.achieved import Ended, Unclosed
from cgrdqn_service.decision.state import Observation, observe
from cgrdqn_service.store.decisions import Claim, Commit


@dataclass
class Work:
    """One scheduler's try at a claimed slot."""

    claim: Claim
    unclosed: Unclosed
    replica: str
    policy: str
    scheduler: Scheduler
    limit_s: float
    """The scheduler's time limit."""
    fallback: str | None = None
    observation: Observation | None = None
    """Kept, so that a fallback need not work it out again."""
    due_s: float = field(default=math.inf, init=False)
    """The monotonic time by which the scheduler must answer. Infinite before it starts and once it has."""

    def run(self) -> tuple[Observation, Commit]:
        slot, scheduler, self.due_s = self.claim.slot, self.scheduler, math.inf
        if not self.observation:
            whole, histories = self.claim.parsed()
            self.observation = observe(whole, histories, slot, whole.fleet.steering_in(slot))
        seen = self.observation

        self.due_s = time.monotonic() + self.limit_s
        levels = decide_under(scheduler, seen.state, seen.orders)
        if time.monotonic() > self.due_s:
            raise TimeoutError
        if not seen.state.allows(levels):
            raise ValueError(f"{scheduler.name} chose a schedule that is not allowed")
        self.due_s = math.inf

        schedule = SlotSchedule(
            **dict(explain_under(seen.state, levels, scheduler.name, seen.orders)),
            slot=slot,
            starts_at=seen.whole.fleet.clock.start_of(slot),
            policy=self.policy if isinstance(scheduler, CgrDqn) else None,
            fallback=self.fallback,
            replica=self.replica,
            overrides=tuple(seen.overrides),
        )
        ended = Ended(seen.whole, self.unclosed.histories or seen.histories, self.unclosed.inputs)
        return seen, seen.commit(schedule, ended.closing())
