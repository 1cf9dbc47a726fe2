"""A plan of sorties as people and aircraft read it: a summary, a page, CSV, and missions."""
