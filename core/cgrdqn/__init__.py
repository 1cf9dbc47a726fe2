"""Scheduling for traffic-sensing drones. Importing this package loads nothing heavy."""
