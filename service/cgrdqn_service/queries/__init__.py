"""What operators ask about a fleet's present and past."""
