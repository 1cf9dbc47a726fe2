"""Sites and their legs as GeoJSON, to be corrected in a map editor and read back."""

from collections.abc import Iterator, Sequence

from cgrdqn.counting.legs import layout_of
from cgrdqn.model.plane import on_earth
from cgrdqn.model.site import WatchedSite


def site_map(sites: Sequence[WatchedSite]) -> dict[str, object]:
    return {"type": "FeatureCollection", "features": [each for site in sites for each in _features(site)]}


def _features(site: WatchedSite) -> Iterator[dict[str, object]]:
    given = site.model_dump(include={"id", "name", "priority", "traffic_vph", "radius_m"}, exclude_unset=True)
    yield _feature({"kind": "site", **given}, "Point", [site.lon, site.lat])
    layout = layout_of(site)
    inner = on_earth(site, layout.inner).round(7).tolist()
    for leg, (lat, lon), (approach, _) in zip(site.legs, inner, layout.directions, strict=True):
        labels = leg.model_dump(include={"name", "sumo_in", "sumo_out"})
        properties = {"kind": "leg", "site": site.id, "approach": approach, **labels}
        yield _feature(properties, "LineString", [[lon, lat], [leg.lon, leg.lat]])


def _feature(properties: dict[str, object], shape: str, coordinates: object) -> dict[str, object]:
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": shape, "coordinates": coordinates},
    }
