"""A sizing's sites and docks, for a map."""

from cgrdqn.sizing.study import Sizing


def geojson(sizing: Sizing) -> dict[str, object]:
    """Return the points as RFC 7946 has them, with longitude first."""
    written, unflyable = sizing.written, sizing.places.unflyable
    sites = [
        _point(
            site.lat,
            site.lon,
            kind="site",
            id=site.id,
            watched_share=round(written.site_shares[site.id], 3) if written else 0,
            unflyable=unflyable.get(site.id),
        )
        for site in sizing.scenario.sites
    ]
    is_suggested = not sizing.scenario.docks
    docks = [
        _point(dock.lat, dock.lon, kind="dock", id=dock.id, drones=dock.drones, suggested=is_suggested)
        for dock in (written.docks if written else ())
    ]
    return {"type": "FeatureCollection", "features": sites + docks}


def _point(lat: float, lon: float, **properties: object) -> dict[str, object]:
    return {
        "type": "Feature",
        "geometry": {"type": "Point", "coordinates": [lon, lat]},
        "properties": properties,
    }
