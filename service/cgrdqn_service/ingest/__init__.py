"""What drones send: reports, which are answered with leases, and uploads."""
