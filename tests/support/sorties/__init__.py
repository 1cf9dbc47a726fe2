"""Surveys to plan, and a checker of plans that shares no code with the planner."""
