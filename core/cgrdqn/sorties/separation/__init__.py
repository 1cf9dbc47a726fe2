"""Keeping drones apart, by their spots at the sites, their heights in transit, and their times."""
