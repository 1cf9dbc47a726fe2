"""From one slot's looks to the vehicles at each site. docs/fusion.md gives the method and its limits."""

from cgrdqn.perception.fusion.figures import MergedVehicles, SiteFigure, fuse, merged_vehicles
from cgrdqn.perception.fusion.scene import Scene

__all__ = ["MergedVehicles", "Scene", "SiteFigure", "fuse", "merged_vehicles"]
