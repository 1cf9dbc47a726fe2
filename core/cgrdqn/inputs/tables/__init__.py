"""Tables as people save them (CSV, xlsx, GeoJSON), and the numbers, times and positions in their cells."""
