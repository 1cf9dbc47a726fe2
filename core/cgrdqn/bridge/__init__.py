"""The MAVLink bridge: reports aircraft to the service, and switches their payloads if asked to."""
