"""Reads observed weather: METAR reports, as lines of text or in a table."""
