"""Raw frames and scans in the store."""
