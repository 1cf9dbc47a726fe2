"""From fused vehicles to traffic: flows, their history and the forecast."""
