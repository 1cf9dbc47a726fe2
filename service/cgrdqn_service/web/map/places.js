// Where things are drawn. A flat map has a seam at longitude 180, which must not run through a city.

/** Returns a place as Leaflet's LatLng, on the same side of the seam as `anchor`. */
export const beside = (anchor, { lat, lon }) => L.latLng(lat, lon - 360 * Math.round((lon - anchor.lon) / 360));
