"""The report's forms, one to a module."""
