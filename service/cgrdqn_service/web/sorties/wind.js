// The wind against the airframe's limit. Wind that is unknown or old gets no figure and no bar.

import { html } from "../ui.js";
import { age, number } from "../words.js";

const POINTS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];
const LIMIT_AT = 0.8; // Of the bar's length, which leaves room to show a wind beyond it.

export const isDoubtful = (wind) => wind.gust_m_s == null || wind.stale;

/** Returns what in the weather keeps the drones down, if anything does. */
export function grounding({ grounded_by, gust_m_s, limit_m_s }) {
  if (grounded_by === "wind")
    return gust_m_s > limit_m_s ? "Gusts are over the limit" : "Gusts near the ground are too strong to land in";
  return { rain: "The rain is too heavy", temperature: "It is too hot or too cold" }[grounded_by];
}

export function Wind({ wind, simulated }) {
  const { gust_m_s, mean_m_s, limit_m_s, from_deg, age_s, stale } = wind;
  const limit = `limit ${number(limit_m_s, 1)} m/s`;
  if (isDoubtful(wind))
    return html`<div class="card figure wind">
      <dt>Wind aloft</dt>
      <dd><b class="alarm">${stale ? "Out of date" : "Unknown"}</b><span class="bar blank" /></dd>
      <dd class="note">${stale ? `gusts were ${number(gust_m_s, 1)} m/s, ${age(1000 * age_s)} ago` : "none has been reported"}; ${limit}</dd>
    </div>`;
  const along = (speed) => `${100 * Math.min(1, (LIMIT_AT * speed) / limit_m_s)}%`;
  const from = from_deg == null ? "" : ` from the ${POINTS[Math.round(from_deg / 45) % 8]}`;
  const source = age_s == null ? "set by an operator" : simulated ? "simulated" : `observed ${age(1000 * age_s)} ago`;
  return html`<div class="card figure wind ${gust_m_s > limit_m_s ? "over" : ""}">
    <dt>Wind aloft, estimated</dt>
    <dd><b>${number(gust_m_s, 1)}</b> m/s gusts, ${limit}
      <span class="bar"><i class="gust" style=${{ width: along(gust_m_s) }} /><i style=${{ width: along(mean_m_s) }} />
        <span class="limit" style=${{ left: along(limit_m_s) }} /></span></dd>
    <dd class="note">mean ${number(mean_m_s, 1)} m/s${from}; ${source}</dd>
  </div>`;
}
