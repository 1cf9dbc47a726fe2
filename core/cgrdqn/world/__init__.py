"""Scenarios and their slot-by-slot simulation."""
