"""Sorties: their plan, leave to launch, operators' directives, and what was flown."""
