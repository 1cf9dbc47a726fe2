// One drone, with its reason and load history, or one site, with who covers it and why it is unmet.

import { usePolled } from "../api.js";
import { Chart } from "../time/charts.js";
import { WINDOW } from "../time/history.js";
import { DroneMark, SiteMark } from "../map/marks.js";
import { html } from "../ui.js";
import { accuracy, age, CAUSES, droneState, number, percent, sentence, siteState, time } from "../words.js";

export function DroneDetail({ id, view, call, history, slot, steer, onSelect }) {
  const drone = view.drones.find((each) => each.id === id);
  const past = usePast(call, `/drones/${encodeURIComponent(id)}/load`, "samples", history, slot);
  if (!drone) return html`<${Heading} id=${id} onSelect=${onSelect} label="Not in the fleet in this slot" />`;
  const { kind, label } = droneState(drone),
    level = (value) => (value == null ? "no report" : value || "off");
  return html`<${Heading} id=${id} label=${label} onSelect=${onSelect} mark=${html`<${DroneMark} ...${drone} kind=${kind} />`} />
    <p class="why"><b>${drone.level ? `On at level ${drone.level}` : "Off"}:</b> ${drone.detail}.</p>
    ${drone.faults.map((fault) => html`<p class="notice bad">Fault: ${fault.detail}.</p>`)}
    ${drone.astray && html`<p class="notice bad">${sentence(`it last reported ${drone.reported_level ? `running at level ${drone.reported_level}` : "being off"}, which is not what it was told`)}</p>`}
    <${Facts} facts=${{
      Commanded: level(drone.level),
      Reported: level(drone.reported_level),
      ...(drone.bridged && {
        Confirmed: level(drone.bridged.confirmed_level),
        Acknowledged: level(drone.bridged.acknowledged_level),
        Observed: level(drone.bridged.observed_level),
      }),
      Battery: percent(drone.battery_pct && drone.battery_pct / 100),
      "Uploads arriving": percent(drone.delivery),
      Sensors: drone.sensors.map((sensor) => ({ rgb: "camera", lidar: "LiDAR" })[sensor]).join(", ") || "–",
      Position: drone.lat == null ? "unknown" : `${drone.lat.toFixed(4)}, ${drone.lon.toFixed(4)}`,
    }} />
    ${
      steer &&
      drone.reason !== "not_heard" &&
      html`<div class="actions">
      <button onClick=${() => steer({ form: "on", id })}>Force on…</button>
      <button onClick=${() => steer({ form: "off", id })}>Force off…</button>
      ${drone.bridged?.lost && html`<button onClick=${() => steer({ form: "release", id })}>Release its place…</button>`}
    </div>`
    }
    <${Chart} ...${past.axis} title="Load history, %" most=${100} series=${[
      ["main", "Load", past.values((sample) => sample.load && 100 * sample.load)],
      ["second", "Battery", past.values((sample) => sample.battery_pct)],
    ]} />`;
}

export function SiteDetail({ id, view, call, history, slot, live, steer, onSelect }) {
  const site = view.sites.find((each) => each.id === id);
  const past = usePast(call, `/sites/${encodeURIComponent(id)}/traffic`, "figures", history, slot);
  const ahead = usePolled(
    () => call("GET", "/traffic", { query: { site: id } }),
    [],
    () => 10000,
  ).value;
  if (!site) return html`<${Heading} id=${id} onSelect=${onSelect} label="Not watched in this slot" />`;
  const { kind, label: state } = siteState(site, view.limits.min_accuracy),
    drones = new Map(view.drones.map((d) => [d.id, d]));
  const label = kind === "met" || kind === "unknown" ? state : "Unmet";
  return html`<${Heading} id=${id} label=${label} onSelect=${onSelect} mark=${html`<${SiteMark} kind=${kind} />`} />
    ${site.cause && html`<p class="why"><b>${CAUSES[site.cause][0]}.</b> ${CAUSES[site.cause][1]} ${site.detail && `${site.detail}.`}</p>`}
    ${site.met && site.achieved_met === false && html`<p class="why"><b>Short of plan.</b> The schedule expects to meet it, but too little ran or arrived.</p>`}
    <${Facts} facts=${{
      [view.achieved_slot === view.slot ? "Achieved" : "Achieved, last ended slot"]: accuracy(site.achieved_accuracy),
      Planned: accuracy(site.accuracy),
      Threshold: percent(view.limits.min_accuracy, 1),
      "Best possible": accuracy(site.best_accuracy),
      "Share of weight": percent(site.weight, 1),
      ...trafficFacts(site, view, live ? ahead : null),
    }} />
    ${steer && html`<div class="actions"><button onClick=${() => steer({ form: "priority", id })}>Report an incident…</button></div>`}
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
    </table><p class="key">In brackets, what a drone that is off would add at level 3.</p>`
        : view.decided && html`<p class="empty">No drone is in reach.</p>`
    }
    <${Chart} ...${past.axis} title="Vehicles present" digits=${1} series=${[
      ["main", "Fused", past.values((figure) => figure.vehicles)],
    ]} />`;
}

function trafficFacts({ traffic }, view, ahead) {
  const present = traffic
    ? {
        "Vehicles present, 90 % interval": `${number(traffic.vehicles, 1)} (${number(traffic.low)} to ${number(traffic.high)})`,
        Seen: `${age(Date.parse(view.starts_at) - Date.parse(traffic.time))} before`,
      }
    : { "Vehicles present": "unknown: not seen" };
  if (!ahead) return present;
  const { flow, running, forecast_vph } = ahead.sites[0],
    minute = (moment) => time(moment).slice(0, -3);
  return {
    ...present,
    ...(running.watched_s > 0 && {
      [`Counted since ${minute(running.start)}`]: `${number(running.counted)} in ${number(running.watched_s)} s watched`,
    }),
    [`Flow, 15 min from ${minute(flow.start)}`]: flowWords(flow),
    [`Forecast, each 15 min from ${minute(ahead.forecast_from)}`]: forecast_vph.map((each) => number(each)).join(" · "),
  };
}

function flowWords({ basis, flow_vph, low_vph, high_vph }) {
  if (basis === "unknown") return "unknown: not counted";
  const interval = basis === "estimated" ? ` (${number(low_vph)} to ${number(high_vph)})` : "";
  return `${number(flow_vph)} an hour, ${basis}${interval}`;
}

function Heading({ id, label, mark, onSelect }) {
  return html`<header>${mark}<div><h2 tabindex="-1">${id}</h2><p>${label}</p></div>
    <button aria-label="Close" title="Close (Esc)" onClick=${() => onSelect(null)}>×</button></header>`;
}

function Facts({ facts }) {
  return html`<dl class="facts">${Object.entries(facts).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}

/** Returns one of the service's histories, lined up with the timeline's slots. A slot with no entry is a gap. */
function usePast(call, route, field, { slots }, slot) {
  const last = slots.at(-1).slot;
  const { value, at } = usePolled(
    () => call("GET", route, { query: { before_slot: last + 1, limit: WINDOW } }),
    [last],
    () => 5000,
  );
  const entries = new Map(value?.[field].map((entry) => [entry.slot, entry]));
  return {
    axis: {
      version: `${at} ${last}`,
      times: slots.map((each) => each.seconds),
      marked: slots.findIndex((each) => each.slot === slot),
    },
    values: (read) => slots.map((each) => (entries.has(each.slot) ? read(entries.get(each.slot)) : null)),
  };
}
