"""Reading UAS geographical zones: ED-269, ED-318 and plain GeoJSON."""
