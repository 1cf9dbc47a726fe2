"""Counting each site from the tracks that its drones upload."""
