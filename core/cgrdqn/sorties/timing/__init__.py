"""The best times for drafted sorties, by linear programming."""
