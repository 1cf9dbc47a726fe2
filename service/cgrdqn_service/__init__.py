"""The scheduling service: HTTP routes, the Redis store and the slot loop."""
