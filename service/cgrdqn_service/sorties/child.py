"""The job that the planning process runs. Only that process imports the planner and its solver."""

from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.upkeep.standing import News, Reason, Standing


def repaired(problem: Problem, standing: Standing, news: News) -> tuple[Standing, list[Reason]]:
    from cgrdqn.sorties.repair import repair

    after, reasons = repair(problem, standing, news)
    return after, reasons
