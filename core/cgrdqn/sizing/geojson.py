"""A sizing's sites and stations, for a map."""

from cgrdqn.sizing.search import Sizing


def geojson(sizing: Sizing) -> dict[str, object]:
    """RFC 7946, so longitude comes first. Drones that share a station are points at one place."""
    reached = [answer for answer in sizing.answers if answer.cause is None]
    sites = [
        _point(
            site.lat,
            site.lon,
            kind="site",
            id=site.id,
            **{f"modelled_{answer.weather}": round(answer.site_modelled[index], 3) for answer in reached},
        )
        for index, site in enumerate(sizing.scenario.sites)
    ]
    drones = [
        _point(drone.lat, drone.lon, kind="drone", id=drone.id, weathers=sizing.needed_in[drone.id])
        for drone in (sizing.fleet.drones if sizing.fleet else ())
    ]
    return {"type": "FeatureCollection", "features": sites + drones}


def _point(lat: float, lon: float, **properties: object) -> dict[str, object]:
    return {
        "type": "Feature",
        "geometry": {"type": "Point", "coordinates": [lon, lat]},
        "properties": properties,
    }
