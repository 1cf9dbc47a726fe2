// A site's legs on the map. While they are being corrected, each has two handles, for the pointer or the arrow keys:
// its end turns it, and its middle slides it.

import { useMap } from "../map/base.js";
import { html, useEffect, useLayoutEffect } from "../ui.js";
import { inMetres, onEarth } from "./roads.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const LEAST_REACH_M = 45;

const plus = (point, shift, times = 1) => point.map((m, axis) => m + times * shift[axis]);
const middleOf = ({ inner, outer }) => plus(inner, plus(outer, inner, -1), 0.5);

/** `onMove(index, ends)` is given only while the legs may be moved. */
export function LegMap({ site, lines, settings, onMove }) {
  const { box, size, drawing } = useMap(settings, { scrollWheelZoom: false }, (map) => new Drawing(map, site));
  useEffect(() => void (size.width && drawing.current.fit(lines)), [size, lines.length]);
  useLayoutEffect(() => drawing.current.show(lines, onMove), [lines, onMove]);
  return html`<div class="ground" ref=${box} role="application" aria-label="Map of the legs. The list beside it holds the same legs."></div>`;
}

class Drawing {
  legs = [];

  constructor(map, site) {
    Object.assign(this, { map, site, layers: L.layerGroup().addTo(map) });
  }

  fit(lines) {
    const reach_m = Math.max(LEAST_REACH_M, ...lines.flatMap((line) => line.outer.map(Math.abs)));
    this.map.invalidateSize();
    this.map.fitBounds(L.latLng(this.site).toBounds(2 * reach_m), { padding: [36, 36], animate: false });
  }

  /** Layers are kept while the legs only move, so that a drag goes on and a handle keeps the focus. */
  show(lines, onMove) {
    const isRemade = lines.length !== this.legs.length || Boolean(onMove) !== Boolean(this.onMove);
    Object.assign(this, { lines, onMove });
    if (isRemade) {
      this.layers.clearLayers();
      this.legs = lines.map((_, at) => ({
        road: L.polyline([], { className: "road", interactive: false }).addTo(this.layers),
        middle: onMove && this.handle(at, "middle"),
        outer: this.handle(at, "outer"),
      }));
    }
    lines.forEach((line, at) => {
      const { road, middle, outer } = this.legs[at];
      const [start, halfway, end] = [line.inner, middleOf(line), line.outer].map((point) => onEarth(this.site, point));
      road.setLatLngs([start, end]);
      middle?.setLatLng(halfway);
      outer.setLatLng(end);
      outer.getElement().classList.toggle("north", end.lat > start.lat);
      outer.getElement().dataset.name = line.leg.name ?? "";
    });
  }

  move(at, part, shift) {
    const { inner, outer } = this.lines[at];
    this.onMove(at, { inner: part === "middle" ? plus(inner, shift) : inner, outer: plus(outer, shift) });
  }

  handle(at, part) {
    const movable = Boolean(this.onMove),
      isEnd = part === "outer";
    const icon = L.divIcon({ className: `handle ${part}`, html: isEnd ? `${at + 1}` : "", iconSize: null });
    const options = { icon, draggable: movable, keyboard: movable, interactive: movable, autoPanOnFocus: false };
    const marker = L.marker(this.site, options).addTo(this.layers);
    if (!movable) return marker;
    marker.getElement().setAttribute("aria-label", `${isEnd ? "Turn" : "Slide"} leg ${at + 1}, with the arrow keys`);
    marker.on("drag", ({ latlng }) => {
      const from = isEnd ? this.lines[at].outer : middleOf(this.lines[at]);
      this.move(at, part, plus(inMetres(this.site, { lat: latlng.lat, lon: latlng.lng }), from, -1));
    });
    marker.getElement().addEventListener("keydown", (event) => {
      if (!(event.key in ARROWS)) return;
      L.DomEvent.stop(event);
      this.move(at, part, plus([0, 0], ARROWS[event.key], event.shiftKey ? 5 : 1));
    });
    return marker;
  }
}
