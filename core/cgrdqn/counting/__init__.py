"""From vehicles' tracks to turning counts."""
