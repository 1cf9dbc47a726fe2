// A docked fleet's no-fly zones, the paths that it is flying, and the key to those and its docks.

import { isUp } from "../sorties/words.js";
import { html } from "../ui.js";
import { number } from "../words.js";
import { DockMark } from "./marks.js";

/** Draws the zones and paths. `keep(key, make)` gives a layer, which is made only if it is not there yet. */
export function drawAirspace({ zones, sorties }, { keep, at, selected, colours }) {
  const line = (points) => points.map(([lon, lat]) => at({ lat, lon }));
  zones.forEach(({ name, rings, floor_m, ceiling_m }, index) => {
    const heights = ceiling_m == null ? `from ${number(floor_m)} m up` : `${number(floor_m)} to ${number(ceiling_m)} m`;
    const textContent = `No-fly zone ${name}, ${heights}`;
    // Leaflet reads a tooltip's string as markup, so the zone's name goes in an element.
    const tip = () => Object.assign(document.createElement("span"), { textContent });
    keep(`zone:${index}:${textContent}:${rings[0].length}:${rings[0][0]}`, () =>
      L.polygon(rings.map(line)).bindTooltip(tip, { sticky: true }),
    ).setStyle({ color: colours.far, weight: 1.5, dashArray: "5 4", fillOpacity: 0.1 });
  });
  for (const sortie of sorties) {
    const isChosen =
      selected?.id === (selected?.kind === "sortie" ? sortie.id : selected?.kind === "drone" ? sortie.drone : null);
    if (!isUp(sortie) && !(isChosen && selected.kind === "sortie")) continue;
    keep(`path:${sortie.id}`, () => L.polyline(line(sortie.path), { interactive: false })).setStyle({
      color: isChosen ? colours.ink : colours.on,
      weight: isChosen ? 3 : 2,
      opacity: isChosen ? 0.9 : 0.55,
      dashArray: isUp(sortie) ? null : "2 7",
    });
  }
}

export const AirspaceKey = () => html`<li><${DockMark} />Dock, drones in it</li>
  <li><i class="swatch path" />Route being flown</li>
  <li><i class="swatch zone" />No-fly zone</li>`;
