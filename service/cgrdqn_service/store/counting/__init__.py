"""Counting in the store: drones' watches, the sites that are due, and their bins."""
