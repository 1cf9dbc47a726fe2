// Overrides as rows. One that ends keeps its row until the list is left, so that no other moves under the pointer.

import { link } from "../address.js";
import { html, useRef } from "../ui.js";
import { sentence, time } from "../words.js";
import { cancel, changeLimits, changeWeather, pause } from "./forms.js";

/** The panel's Overrides tab. */
export function OverrideList({ fleet, view, call, maySteer }) {
  return html`${
    maySteer &&
    html`<div class="actions padded">
      <button onClick=${() => changeWeather(call, view)}>Weather…</button>
      <button onClick=${() => changeLimits(call, view)}>Limits…</button>
      <button onClick=${() => pause(call)}>Pause…</button>
    </div>`
  }
    <${OverrideRows} ...${{ view, call, maySteer }} overrides=${view.overrides} />
    <p class="empty">${!view.overrides.length && "No override is in force. "}
      ${maySteer && "To force a drone or report an incident, select it. "}
      <a href=${link({ fleet, view: "events", topic: "actions" })}>Earlier overrides</a></p>`;
}

export function OverrideRows({ overrides, view, call, maySteer }) {
  const seen = useRef(new Map()).current;
  for (const override of overrides) seen.set(override.id, override);
  if (!seen.size) return null;
  const listed = new Set(overrides);
  return html`<ul class="overrides">${[...seen.values()].map((override) => {
    const { id, change, summary, reason, author } = override;
    const isOver = !listed.has(override) || Boolean(override.cancelled_by);
    const title = change.kind === "priority" ? `Incident: ${summary}` : sentence(summary).slice(0, -1);
    const [state, hint] = stateOf(override, isOver, view);
    return html`<li key=${id} class=${isOver ? "over" : override.outranked_by.length ? "outranked" : ""}>
      <div><b>${title}</b><span class="reason" title=${reason}>${author}: <q>${reason}</q></span><small title=${hint}>${state}</small></div>
      ${
        maySteer &&
        html`<button aria-label="Cancel ${summary}" aria-disabled=${String(isOver)}
          onClick=${() => isOver || cancel(call, view, override)}>Cancel…</button>`
      }
    </li>`;
  })}</ul>`;
}

/** Returns an override's state in a few words and, if it is outranked, by what. */
function stateOf({ cancelled_by, expires_at, outranked_by, partly_outranked }, isOver, view) {
  if (cancelled_by) return [`Cancelled by ${cancelled_by}`];
  if (isOver) return [Date.parse(expires_at) > view.clock.time_ms ? "Cancelled" : `Ended at ${time(expires_at)}`];
  const later = view.overrides.filter(({ id }) => outranked_by.includes(id));
  if (!later.length) return [`In force until ${time(expires_at)}`];
  return [
    `${partly_outranked ? "Partly outranked" : "Outranked"} by ${later[0].author}. Expires ${time(expires_at)}`,
    `Outranked by ${later.map(({ summary }) => summary).join("; ")}`,
  ];
}
