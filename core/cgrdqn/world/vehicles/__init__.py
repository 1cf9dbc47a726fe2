"""The true vehicles of a world: simulated at a junction for each site, or recorded."""
