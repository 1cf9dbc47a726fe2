// Legs as lines that can be moved. A line runs from its `inner` end to its `outer`, each in metres [east, north] of the site.

import { beside } from "../map/places.js";

const RADIANS = Math.PI / 180,
  M_PER_DEGREE = 111_320,
  NEW_LEG_M = 40;
const rounded = (value, digits) => Number(value.toFixed(digits));
const ahead = ([east, north], bearing_deg, length_m) => [
  east + length_m * Math.sin(bearing_deg * RADIANS),
  north + length_m * Math.cos(bearing_deg * RADIANS),
];

export function inMetres(site, place) {
  const { lat, lng } = beside(site, place);
  return [(lng - site.lon) * M_PER_DEGREE * Math.cos(site.lat * RADIANS), (lat - site.lat) * M_PER_DEGREE];
}

export const onEarth = (site, [east, north]) => ({
  lat: site.lat + north / M_PER_DEGREE,
  lng: site.lon + east / M_PER_DEGREE / Math.cos(site.lat * RADIANS),
});

export const bearing = ({ inner, outer }) =>
  (Math.atan2(outer[0] - inner[0], outer[1] - inner[1]) / RADIANS + 360) % 360;

/** Returns a leg's line, which starts where it is nearest the site. */
export function lineOf(site, leg) {
  const outer = inMetres(site, leg);
  if (leg.bearing_deg == null) return { leg, inner: [0, 0], outer };
  const [east, north] = ahead([0, 0], leg.bearing_deg, 1);
  return { leg, inner: ahead(outer, leg.bearing_deg, -(outer[0] * east + outer[1] * north)), outer };
}

/** Returns the line with these ends moved, and its leg to match. */
export function moved(site, line, ends) {
  const next = { ...line, ...ends };
  const { lat, lng } = L.latLng(onEarth(site, next.outer)).wrap();
  const place = { lat: rounded(lat, 7), lon: rounded(lng, 7), bearing_deg: rounded(bearing(next), 1) };
  return { ...next, leg: { ...line.leg, ...place } };
}

export function turned(site, line, bearing_deg) {
  const length_m = Math.hypot(line.outer[0] - line.inner[0], line.outer[1] - line.inner[1]);
  return moved(site, line, { outer: ahead(line.inner, bearing_deg, length_m) });
}

/** Returns a new line, in the middle of the widest gap between the others. */
export function added(site, lines) {
  const bearings = lines.map(bearing).sort((one, other) => one - other);
  const gaps = bearings.map((from, at) => ({ from, width: (bearings[at + 1] ?? bearings[0] + 360) - from }));
  const { from, width } = gaps.reduce((most, gap) => (gap.width > most.width ? gap : most), { from: 0, width: 0 });
  return moved(site, { inner: [0, 0] }, { outer: ahead([0, 0], from + width / 2, NEW_LEG_M) });
}
