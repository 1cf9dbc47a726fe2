"""How many drones a scenario's sites need, and where: searched with the model, checked by simulation."""
