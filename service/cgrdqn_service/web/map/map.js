// The map. It needs no tiles: sites and drones stand on a plain ground with a scale.

import { html, render, useColours, useEffect, useState } from "../ui.js";
import { accuracy, counted, droneState, inTrouble, percent, siteName, siteState } from "../words.js";
import { AirspaceKey, drawAirspace } from "./airspace.js";
import { useMap } from "./base.js";
import { DockMark, DroneMark, SiteMark } from "./marks.js";
import { beside } from "./places.js";
import { asideFrom, medianGap, spreadOut } from "./spacing.js";

const SIZES = { full: 28, small: 18, tiny: 11 };
const STREET_ZOOM = 16;

/** A docked fleet's `board` adds its docks, zones and paths. With `staysPut`, a selection does not scroll the page. */
export function FleetMap({ view, board, settings, selected, onSelect, staysPut }) {
  const colours = useColours();
  const [zoom, setZoom] = useState();
  const { box, size, drawing } = useMap(settings, { preferCanvas: true }, (map) => {
    map.on("zoomend", () => setZoom(map.getZoom()));
    return new Drawing(map, onSelect);
  });

  useEffect(() => void (size.width && drawing.current.resized(view, board)), [size]);
  useEffect(() => void (size.width && board && drawing.current.fitDocksOnce(view, board)), [Boolean(board)]);
  useEffect(
    () => void (size.width && drawing.current.show(view, board, selected, colours)),
    [view, board, selected, zoom, size, colours],
  );
  useEffect(() => void (size.width && drawing.current.reveal(selected, staysPut)), [selected, size.width > 0]);

  return html`<section class="card map" aria-label="Map">
    <div class="ground" ref=${box} role="application" aria-label="Map. Arrow keys pan. The lists beside it hold the same sites and drones."></div>
    <button class="fit" onClick=${() => drawing.current.fit(view, board)}>Fit all</button>
    <ul class="legend">
      <li><${SiteMark} kind="met" />Met</li>
      <li><${SiteMark} kind="near" />Nearly</li>
      <li><${SiteMark} kind="far" />Unmet</li>
      <li><${DroneMark} kind="on" level=${2} battery_pct=${70} />Level, battery</li>
      <li><${DroneMark} kind="off" battery_pct=${70} />Off</li>
      <li><${DroneMark} kind="off" battery_pct=${70} delivery=${0.6} />Poor link</li>
      <li><${DroneMark} kind="away" battery_pct=${70} />Docked or recharging</li>
      <li><${DroneMark} kind="silent" />Silent</li>
      <li><${DroneMark} kind="astray" />Faulty, or not as told</li>
      ${board && html`<${AirspaceKey} />`}
    </ul>
  </section>`;
}

class Drawing {
  layers = new Map();
  /** Whether it is showing everything, as it does until it is moved. It then stays so when its size changes. */
  isWhole = true;

  constructor(map, onSelect) {
    Object.assign(this, { map, onSelect, box: map.getContainer() });
    map.on("movestart", () => (this.isWhole = false));
  }

  resized(view, board) {
    this.map.invalidateSize({ animate: false });
    if (this.isWhole) this.fit(view, board);
  }

  fitDocksOnce(view, board) {
    if (!this.hasFittedDocks) this.fit(view, board);
  }

  fit({ sites }, board) {
    const bounds = L.latLngBounds([]);
    for (const site of sites) bounds.extend(beside(sites[0], site).toBounds(sites.length > 1 ? 150 : 260));
    for (const dock of board?.docks ?? []) bounds.extend(beside(sites[0], dock));
    this.map.fitBounds(bounds, { padding: [52, 36], animate: false }); // Room for names and drones.
    this.isWhole = true;
    this.hasFittedDocks ||= Boolean(board);
  }

  /** Brings what is selected into sight. Picked elsewhere than on a crowded map, it is zoomed in on too. */
  reveal(selected, staysPut) {
    const marker = selected && this.layers.get(`${selected.kind}:${selected.id}`);
    if (selected && !staysPut)
      this.box.scrollIntoView({ block: matchMedia("(max-width: 900px)").matches ? "start" : "nearest" });
    if (marker && marker !== this.clicked && this.box.dataset.scale !== "full")
      this.map.setView(marker.getLatLng(), Math.max(this.map.getZoom(), STREET_ZOOM), { animate: false });
    else if (marker) this.map.panInside(marker.getLatLng(), { padding: [125, 80], animate: false });
    this.clicked = null;
  }

  show(view, board, selected, colours) {
    const stale = new Set(this.layers.keys());
    const keep = (key, make) => {
      if (!stale.delete(key)) this.layers.set(key, make().addTo(this.map));
      return this.layers.get(key);
    };
    const mark = (kind, thing, place, title, rank, content) => {
      const marker = keep(`${kind}:${thing.id}`, () => this.marker(kind, thing.id, place));
      const chosen = selected?.kind === kind && selected.id === thing.id;
      marker.setLatLng(place).setZIndexOffset(1000 * (chosen ? 9 : rank));
      render(html`<div class="pin ${chosen ? "chosen" : ""}" title=${title}>${content}</div>`, marker.getElement());
    };

    const at = (place) => beside(view.sites[0], place);
    const sites = view.sites.map((site) => this.map.project(at(site)));
    const room = medianGap(sites);
    const scale = room > 70 ? "full" : room > 34 ? "small" : "tiny";
    this.box.dataset.scale = scale;
    this.box.classList.toggle("roomy", room > 150); // Only then does a figure fit beside a name.
    this.box.style.setProperty("--pin", `${SIZES[scale]}px`);

    for (const site of view.sites) {
      const { kind, label } = siteState(site, view.limits.min_accuracy);
      mark(
        "site",
        site,
        at(site),
        `${siteName(site)}: ${accuracy(site.achieved_accuracy)} achieved, ${accuracy(site.accuracy)} planned, ${label}`,
        kind === "met" ? 2 : 4,
        html`<${SiteMark} kind=${kind} /><span class="name"><i>${siteName(site)}</i> <b>${accuracy(site.achieved_accuracy)}</b></span>`,
      );
    }
    if (board) drawAirspace(board, { keep, at, selected, colours });
    // A dock's mark stands for the drones in it, which would otherwise hide it.
    const docks = (board?.docks ?? []).map((dock) => {
      const place = asideFrom(sites, this.map.project(at(dock)), SIZES[scale]);
      const docked = board.drones.filter((drone) => drone.dock === dock.id && drone.phase === "docked").length;
      const title = `Dock ${dock.id}: ${docked} of ${counted(dock.drones, "drone")} in it`;
      mark("dock", dock, this.map.unproject(place), title, 0, html`<${DockMark} docked=${docked} />`);
      return place;
    });
    const isInDock = (drone) => board && drone.reason === "docked" && drone.id !== selected?.id && !inTrouble(drone);
    const drones = view.drones.filter((drone) => drone.lat != null && !isInDock(drone));
    const places = spreadOut(
      drones.map((drone) => this.map.project(at(drone))),
      [...sites, ...docks],
      SIZES[scale],
      scale === "full",
    );
    drones.forEach((drone, index) => {
      const { kind, label } = droneState(drone);
      const title = `${drone.id}: ${label}, battery ${percent(drone.battery_pct && drone.battery_pct / 100)}, uploads arriving ${percent(drone.delivery)}`;
      mark(
        "drone",
        drone,
        this.map.unproject(places[index]),
        title,
        { away: 0, off: 0, on: 1 }[kind] ?? 3,
        html`<${DroneMark} ...${drone} kind=${kind} />`,
      );
      if (drone.level) {
        keep(`footprint:${drone.id}`, () => L.circle(at(drone), { radius: 1, interactive: false }))
          .setLatLng(at(drone))
          .setRadius(drone.footprint_m)
          .setStyle({ color: colours.on, weight: 1, opacity: 0.3, fillOpacity: 0.025 * (1 + drone.level) });
      }
    });
    for (const key of stale) {
      this.layers.get(key).remove();
      this.layers.delete(key);
    }
  }

  marker(kind, id, place) {
    const icon = L.divIcon({ className: `${kind}-marker`, iconSize: [0, 0] });
    return L.marker(place, { icon, keyboard: false }).on("click", ({ target }) => {
      this.clicked = target;
      this.onSelect({ kind, id });
    });
  }
}
