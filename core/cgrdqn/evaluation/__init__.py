"""Comparing schedulers on paired episodes."""
