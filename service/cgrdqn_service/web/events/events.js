// The Events view: what people changed and what went wrong, newest first.

import { amend, link, useAddress } from "../address.js";
import { usePolled } from "../api.js";
import { said } from "../forms/outcome.js";
import { html, useState } from "../ui.js";
import { age, counted, number, time } from "../words.js";

const PAGE = 50;
const TOPICS = {
  "": "Everything",
  actions: "What people did",
  trouble: "All trouble",
  drones: "Trouble with drones",
  sites: "Unmet sites",
  slots: "Late or missed slots",
};

export function Events({ fleet, view, call }) {
  const address = useAddress();
  const topic = address.topic && Object.hasOwn(TOPICS, address.topic) ? address.topic : null;
  const filter = { topic, text: address.find?.slice(0, 100), ongoing: address.ongoing && true };
  return html`<section class="card log" aria-labelledby="events-title">
    <div class="log-filter">
      <h2 id="events-title">Events</h2>
      <select aria-label="Show" value=${topic ?? ""} onChange=${({ target }) => amend({ topic: target.value || null })}>
        ${Object.entries(TOPICS).map(([id, name]) => html`<option value=${id}>${name}</option>`)}
      </select>
      <input type="search" placeholder="Find a drone, site, person or word" aria-label="Find" maxlength="100"
        value=${filter.text ?? ""} onInput=${({ target }) => amend({ find: target.value || null })} />
      <label><input type="checkbox" checked=${Boolean(filter.ongoing)}
        onChange=${({ target }) => amend({ ongoing: target.checked ? 1 : null })} /> Still going on</label>
    </div>
    <${Pages} ...${{ fleet, view, call, filter }} />
  </section>`;
}

function Pages({ fleet, view, call, filter }) {
  const asked = JSON.stringify(filter);
  const [turned, setTurned] = useState({});
  const cursors = turned.asked === asked ? turned.cursors : [];
  const before = cursors.at(-1);
  const { value, error } = usePolled(
    async () => ({ ...(await call("GET", "/events", { query: { ...filter, before, limit: PAGE } })), asked, before }),
    [asked, before],
    () => 4000,
  );
  const next = value?.asked === asked && value.before === before && value.next_before;
  const turn = (name, to) =>
    html`<button aria-disabled=${String(!to)} onClick=${() => to && setTurned({ asked, cursors: to })}>${name}</button>`;
  const isFiltered = filter.topic || filter.text || filter.ongoing;
  return html`${error && html`<p class="notice bad" role="alert">This list is not up to date. ${said(error.message)}</p>`}
    <ol>${value?.events.map((event) => html`<${Row} key=${event.id} ...${{ event, fleet, view }} />`)}</ol>
    ${!value?.events.length && !error && html`<p class="empty" role="status">${!value ? "Loading…" : next ? "None in this stretch. There may be older ones." : isFiltered ? "No event matches." : "Nothing has happened yet."}</p>`}
    <div class="log-pages">
      <span class="key">Page ${number(cursors.length + 1)}, newest first</span>
      ${turn("Newer", cursors.length > 0 && cursors.slice(0, -1))}${turn("Older", next && [...cursors, next])}
    </div>`;
}

function Row({ event, fleet, view }) {
  const { summary, drone, site, author, reason, ongoing } = event;
  const title = said(summary).slice(0, -1);
  return html`<li class="${author ? "action" : "trouble"} ${ongoing ? "ongoing" : ""}">
    <time datetime=${event.time}>${time(event.time)}</time>
    <div>
      <b>${drone || site ? html`<a href=${link({ fleet, drone, site })}>${title}</a>` : title}</b>
      ${author ? html`<p>By ${author}${reason && html`: <q>${reason}</q>`}</p>` : reason && html`<p>${said(reason)}</p>`}
    </div>
    <p class="span">${span(event, view)}</p>
  </li>`;
}

/** Returns how an event ended, or that it has not, in words. */
function span({ time: began, ends_at, ongoing, author, cancelled_by, slots }, view) {
  if (cancelled_by) return `Cancelled by ${cancelled_by} at ${time(ends_at)}`;
  if (author)
    return ends_at
      ? `${ongoing ? "In force until" : "Ended at"} ${time(ends_at)}`
      : ongoing && "In force until cancelled";
  const lasted_ms = (ongoing ? view.clock.time_ms : Date.parse(ends_at)) - Date.parse(began);
  const flickered = (slots + 3) * view.slot_ms < lasted_ms;
  const length = `${age(lasted_ms)}${flickered ? `, on and off (${counted(slots, "slot")})` : ""}`;
  return ongoing ? `Going on for ${length}` : `Ended at ${time(ends_at)}, after ${length}`;
}
