// What can be done to the drone or site in the panel, with its overrides, and the notice of a pause.

import { html } from "../ui.js";
import { counted, time } from "../words.js";
import { forceOff, forceOn, releasePlace, reportIncident, resume } from "./forms.js";
import { OverrideRows } from "./list.js";

export function DroneSteering({ drone, view, call, maySteer }) {
  const { id } = drone,
    isAway = ["docked", "in_transit"].includes(drone.reason); // It has no site to sense.
  return html`${
    maySteer &&
    drone.reason !== "not_heard" &&
    html`<div class="actions">
      ${!isAway && html`<button onClick=${() => forceOn(call, id)}>Force on…</button>`}
      <button onClick=${() => forceOff(call, id)}>Force off…</button>
      ${drone.bridged?.lost && html`<button onClick=${() => releasePlace(call, id)}>Release its place…</button>`}
    </div>`
  }
    <${OverrideRows} ...${{ view, call, maySteer }} overrides=${view.overrides.filter(({ change }) => change.drone === id)} />`;
}

export const hasIncident = (site, view) =>
  view.overrides.some((each) => each.change.site === site.id && !each.cancelled_by);

export function SiteSteering({ site, view, call, maySteer }) {
  return html`${maySteer && html`<div class="actions"><button onClick=${() => reportIncident(call, site)}>Report an incident…</button></div>`}
    <${OverrideRows} ...${{ view, call, maySteer }} overrides=${view.overrides.filter(({ change }) => change.site === site.id)} />`;
}

/** Says when the last pause ends. The reason gets one line, so that it never covers the map. */
export function PauseNotice({ view, call, maySteer }) {
  const pauses = view.overrides.filter(({ change }) => change.kind === "pause");
  if (!pauses.length) return null;
  const standing = pauses.filter((each) => !each.cancelled_by);
  if (!standing.length) return html`<p class="notice warn">Sensing resumes within two slots.</p>`;
  const last = standing.reduce((latest, each) => (each.until_slot >= latest.until_slot ? each : latest));
  return html`<div class="notice warn pause">
    <div><b>Paused until ${time(last.expires_at)}</b>${standing.length > 1 && ` (${counted(standing.length, "pause")})`}
      <span class="reason" title=${last.reason}>${last.author}: ${last.reason}</span></div>
    ${maySteer && html`<button onClick=${() => resume(call, view, standing)}>Resume…</button>`}
  </div>`;
}
