"""Commands that run the service, its workers or a fleet."""
