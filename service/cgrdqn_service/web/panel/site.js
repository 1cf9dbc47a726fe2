// One site: what it achieved and was planned to, why it is unmet, who covers it, and its traffic.

import { DroneMark, SiteMark } from "../map/marks.js";
import { SiteSteering } from "../steering/controls.js";
import { html } from "../ui.js";
import { accuracy, cause, droneState, number, percent, siteName, siteState } from "../words.js";
import { Facts, Heading } from "./details.js";
import { Traffic } from "./traffic.js";

export function SiteDetail({ id, view, call, history, slot, live, maySteer, onSelect }) {
  const site = view.sites.find((each) => each.id === id);
  if (!site) return html`<${Heading} name=${id} onSelect=${onSelect} label="Not watched in this slot" />`;
  const { kind, label: state } = siteState(site, view.limits.min_accuracy),
    drones = new Map(view.drones.map((d) => [d.id, d]));
  const label = kind === "met" || kind === "unknown" ? state : "Unmet";
  return html`<${Heading} name=${siteName(site)} label=${site.name ? `${label} · site ${id}` : label} onSelect=${onSelect} mark=${html`<${SiteMark} kind=${kind} />`} />
    ${site.cause && html`<p class="why"><b>${cause(site)[0]}.</b> ${cause(site)[1]} ${site.detail && `${site.detail}.`}</p>`}
    ${site.met && site.achieved_met === false && html`<p class="why"><b>Short of plan.</b> The schedule expects to meet it, but too little ran or arrived.</p>`}
    <${SiteSteering} ...${{ site, view, call, maySteer }} />
    <h3>Sensing accuracy</h3>
    <${Facts} facts=${{
      [view.achieved_slot === view.slot ? "Achieved" : "Achieved, last ended slot"]: accuracy(site.achieved_accuracy),
      Planned: accuracy(site.accuracy),
      Threshold: percent(view.limits.min_accuracy, 1),
      "Best plan possible": accuracy(site.best_accuracy),
      Importance: [percent(site.weight, 1), "by traffic and priority"],
    }} />
    ${
      site.cover.length
        ? html`<table class="list">
      <thead><tr>${["In reach", "State", "Distance", "Adds"].map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
      <tbody>${site.cover.map(({ drone: name, distance_m, gain }) => {
        const drone = drones.get(name),
          state = droneState(drone);
        return html`<tr key=${name} onClick=${() => onSelect({ kind: "drone", id: name })}>
          <th scope="row"><button class="named"><${DroneMark} ...${drone} kind=${state.kind} /><span>${name}</span></button></th>
          <td>${state.label}</td><td>${number(distance_m)} m</td><td>${drone.level ? percent(gain) : `(${percent(gain)})`}</td>
        </tr>`;
      })}</tbody>
    </table><p class="key">Adds is the accuracy that a drone adds. In brackets, what one that is off would add at level 3.</p>`
        : view.decided && html`<p class="empty">No drone is in reach.</p>`
    }
    <${Traffic} ...${{ site, view, call, history, slot, live }} />`;
}
