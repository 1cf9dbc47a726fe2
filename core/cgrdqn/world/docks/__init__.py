"""Drones that truly fly from docks. They share none of the planner's physics."""
