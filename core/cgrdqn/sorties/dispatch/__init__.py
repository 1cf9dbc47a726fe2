"""Drafting sorties one at a time, each for the drone that suits it best."""
