"""A simulated fleet that flies a survey from docks, with sorties from the service."""
