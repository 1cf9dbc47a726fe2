"""The parts of `repair`: what it is told, and what it makes of each sortie."""
