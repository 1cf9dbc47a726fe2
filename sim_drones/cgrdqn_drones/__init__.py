"""A simulated fleet that talks to the service over real, lossy HTTP."""
