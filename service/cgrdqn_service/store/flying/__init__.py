"""A docked fleet's plan, ledger and check-ins."""
