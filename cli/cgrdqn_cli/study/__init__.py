"""Commands that plan and study offline."""
