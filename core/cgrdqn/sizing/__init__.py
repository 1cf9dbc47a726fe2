"""How many drones and docks a survey takes, and where, found with the sortie planner."""
