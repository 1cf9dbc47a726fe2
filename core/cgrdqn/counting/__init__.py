"""Turning counts from vehicle tracks. docs/design/counting.md gives the method."""

from cgrdqn.counting.proposals import propose_legs
from cgrdqn.counting.tally import Tally, bin_of
from cgrdqn.counting.windows import CONTEXT_S, count_watches

__all__ = ["CONTEXT_S", "Tally", "bin_of", "count_watches", "propose_legs"]
