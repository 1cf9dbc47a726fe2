"""Builds a scenario from a user's counts, sites, fleet, weather and tracks."""
