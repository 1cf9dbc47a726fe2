// Beside the map: the lists of sites, drones and overrides, or the one that is selected.

import { DroneMark, SiteMark } from "../map/marks.js";
import { hasIncident } from "../steering/controls.js";
import { OverrideList } from "../steering/list.js";
import { html, useEffect, useRef, useState } from "../ui.js";
import {
  accuracy,
  droneState,
  finder,
  inTrouble,
  isRecent,
  needsAttention,
  number,
  percent,
  siteName,
  siteState,
} from "../words.js";
import { DroneDetail } from "./drone.js";
import { SiteDetail } from "./site.js";
import { Tabs } from "./tabs.js";

const TABS = ["Sites", "Drones", "Overrides"];
const MOST_ROWS = 250;

export function Panel(props) {
  const { view, onTab, selected, onSelect, filter, onFilter } = props;
  const tab = TABS.includes(props.tab) ? props.tab : TABS[0];
  const box = useRef(),
    left = useRef();

  // The focus goes into a detail when it opens, and back to its row when it closes.
  useEffect(() => {
    const target = selected ? "h2" : left.current && `[data-key="${CSS.escape(left.current)}"]`;
    if (target)
      (box.current.querySelector(target) ?? box.current.querySelector("[aria-selected=true]"))?.focus({
        preventScroll: Boolean(selected),
      });
    left.current = selected && `${selected.kind}:${selected.id}`;
  }, [selected?.kind, selected?.id]);

  if (selected) {
    const Detail = selected.kind === "site" ? SiteDetail : DroneDetail;
    return html`<aside class="card panel" aria-label=${selected.kind === "site" ? "Site" : "Drone"} ref=${box} onKeyDown=${(event) => event.key === "Escape" && onSelect(null)}>
      <div class="scroll detail"><${Detail} key=${selected.id} ...${props} id=${selected.id} /></div>
    </aside>`;
  }
  const counts = { Sites: view.sites.length, Drones: view.drones.length, Overrides: view.overrides.length };
  const find = tab === "Sites" ? "Find by name or id" : "Find by id";
  return html`<aside class="card panel" aria-label="Lists" ref=${box}>
    <${Tabs} ...${{ counts, tab, onTab }} />
    ${
      tab !== "Overrides" &&
      html`<div class="filter">
      <input type="search" placeholder=${find} aria-label=${find} value=${filter.text}
        onInput=${(event) => onFilter({ ...filter, text: event.target.value })} />
      <label><input type="checkbox" checked=${filter.trouble}
        onChange=${(event) => onFilter({ ...filter, trouble: event.target.checked })} /> Trouble only</label>
    </div>`
    }
    <div class="scroll" role="tabpanel" aria-label=${tab}>
      ${tab === "Overrides" ? html`<${OverrideList} ...${props} />` : html`<${List} key=${tab} ...${props} tab=${tab} />`}
    </div>
  </aside>`;
}

function List({ view, tab, filter, onSelect }) {
  const [focused, setFocused] = useState();
  const [kind, headings, all] =
    tab === "Sites"
      ? ["site", ["Site", "State", "Achieved", "Vehicles"], view.sites.map((site) => siteRow(site, view))]
      : ["drone", ["Drone", "State", "Battery", "Uploads"], view.drones.map(droneRow)];
  const matches = finder(filter.text);
  const found = all.filter((row) => matches(row) && (row.trouble || !filter.trouble));
  const rows = found.slice(0, MOST_ROWS);
  const stop = rows.some((row) => row.id === focused) ? focused : rows[0]?.id;

  // The list is one stop for the Tab key, and the arrow keys move within it.
  function move(event) {
    const row =
      event.target.closest("tr")[{ ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key]];
    if (!row) return;
    event.preventDefault();
    row.querySelector("button").focus();
  }
  return html`<table class="list">
    <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
    <tbody onKeyDown=${move}>${rows.map(
      (row) => html`<tr key=${row.id} onClick=${() => onSelect({ kind, id: row.id })}>
      <th scope="row"><button class="named" data-key="${kind}:${row.id}" title=${row.id} tabindex=${row.id === stop ? 0 : -1}
        onFocus=${() => setFocused(row.id)}>${row.mark}<span>${row.name}</span></button></th>
      <td class=${row.trouble ? "alarm" : ""}>${row.label}</td>${row.figures.map((figure) => html`<td>${figure}</td>`)}
    </tr>`,
    )}</tbody>
  </table>
  ${!rows.length && html`<p class="empty">${all.length ? "None matches." : "No drone has reported yet."}</p>`}
  ${found.length > rows.length && html`<p class="empty">${number(found.length - rows.length)} more. Search to find them.</p>`}`;
}

function siteRow(site, view) {
  const { kind, label } = siteState(site, view.limits.min_accuracy);
  const figures = [
    accuracy(site.achieved_accuracy),
    isRecent(site.traffic, view) ? number(site.traffic.vehicles, 1) : "not seen",
  ];
  return {
    id: site.id,
    name: siteName(site),
    label: hasIncident(site, view) ? `${label}, incident` : label,
    figures,
    trouble: kind !== "met",
    mark: html`<${SiteMark} kind=${kind} />`,
  };
}

function droneRow(drone) {
  const { kind, label } = droneState(drone);
  const figures = [percent(drone.battery_pct && drone.battery_pct / 100), percent(drone.delivery)];
  return {
    id: drone.id,
    name: drone.id,
    label: drone.trouble && !inTrouble(drone) ? "Just recovered" : label,
    figures,
    trouble: needsAttention(drone),
    mark: html`<${DroneMark} ...${drone} kind=${kind} />`,
  };
}
