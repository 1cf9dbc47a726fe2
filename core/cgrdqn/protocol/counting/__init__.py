"""Tracks in, and counts, legs and reports out."""
