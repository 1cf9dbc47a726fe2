"""The count report, in the forms that traffic engineers use."""

from cgrdqn.reporting.building import build_report
from cgrdqn.reporting.forms import write

__all__ = ["build_report", "write"]
