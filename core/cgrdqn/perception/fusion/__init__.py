"""From one slot's scans to the vehicles at each site. docs/design/fusion.md has the method and its limits."""

from cgrdqn.perception.fusion.figures import MergedVehicles, SiteFigure, fuse, fuse_and_judge, merged_vehicles
from cgrdqn.perception.fusion.scene import Scene

__all__ = ["MergedVehicles", "Scene", "SiteFigure", "fuse", "fuse_and_judge", "merged_vehicles"]
