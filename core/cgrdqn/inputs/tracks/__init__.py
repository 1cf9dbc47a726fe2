"""Reads recorded vehicle tracks, from SUMO or Geo-trax."""
