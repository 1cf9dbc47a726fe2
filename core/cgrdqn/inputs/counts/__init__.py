"""Reads a city's traffic count file into a typical day for each site."""
