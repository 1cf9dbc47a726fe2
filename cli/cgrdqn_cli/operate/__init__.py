"""Commands that query and steer a running service."""
