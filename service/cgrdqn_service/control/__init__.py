"""What operators change: fleets, their conditions and their overrides."""
