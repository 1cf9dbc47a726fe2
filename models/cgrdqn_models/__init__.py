"""Trained files."""
