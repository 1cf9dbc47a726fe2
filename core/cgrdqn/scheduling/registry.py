"""The schedulers that can be asked for by name."""

from cgrdqn.errors import InputError
from cgrdqn.scheduling.baselines import Greedy, Thrifty
from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.margin import Margin
from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.pso import ParticleSwarm
from cgrdqn.scheduling.scheduler import Myopic, Scheduler


def built_ins(policy: Policy) -> list[Scheduler]:
    return [CgrDqn(policy), Margin(), Myopic(), Thrifty(), Greedy(), ParticleSwarm()]


def built_in(name: str, policy: Policy) -> Scheduler:
    schedulers = built_ins(policy)
    for scheduler in schedulers:
        if scheduler.name == name:
            return scheduler
    raise InputError(f"scheduler: no such name. Choose from {', '.join(s.name for s in schedulers)}")
