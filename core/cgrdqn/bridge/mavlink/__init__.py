"""MAVLink itself: links, framing, telemetry, logs, and the commands that switch a payload."""
