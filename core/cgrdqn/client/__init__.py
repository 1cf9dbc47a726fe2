"""HTTP clients of the service: the shared connection, and the operators' client."""
