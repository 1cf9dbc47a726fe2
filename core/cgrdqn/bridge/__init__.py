"""The MAVLink bridge: reports vehicles to the service, and switches their payloads if asked to."""
