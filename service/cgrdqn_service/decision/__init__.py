"""Deciding each fleet's next slot, and accounting for the slots that have ended."""
