// One fleet's page: its header, and the view that the address names.

import { amend, link, useAddress } from "./address.js";
import { usePolled } from "./api.js";
import { Forms } from "./forms/dialog.js";
import { Header } from "./header.js";
import { useStale } from "./summary.js";
import { html, useCallback, useEffect } from "./ui.js";
import { VIEWS } from "./views.js";
import { sentence, time, zoneName } from "./words.js";

export function Fleet({ fleet, service, header, ...rest }) {
  const call = useCallback(
    (method, route, options) => service(method, `/fleets/${encodeURIComponent(fleet)}${route}`, options),
    [],
  );
  const address = useAddress();
  const shown = VIEWS.find(({ id }) => id === address.view) ?? VIEWS[0];
  const frozen = /^\d+$/.test(address.slot) ? Number(address.slot) : null; // Null for the present.
  const feed = usePolled(() => call("GET", "/view", { query: { slot: frozen } }), [frozen], pollDelayMs);
  const stale = useStale(feed),
    view = feed.value,
    live = frozen === null && view?.slot === view?.clock.slot;

  // Go back to live if the service does not have the frozen slot, as when it has become too old to keep.
  const unknown = [404, 422].includes(feed.error?.status);
  useEffect(() => void (unknown && amend({ slot: null })), [feed.error]);
  const absent = unknown && frozen === null && !header.fleets.includes(fleet);

  const [kind, label] = absent
    ? ["", "Not found"]
    : stale
      ? ["stale", "Stale"]
      : !view
        ? ["", "Connecting"]
        : !live
          ? ["frozen", "History"]
          : ["live", view.stepped ? "Stepped" : "Live"];
  return html`<${Header} ...${header}>
      <nav aria-label="Views">${VIEWS.map(
        ({ id, name }) =>
          html`<a href=${link({ fleet, view: id, site: address.site })} aria-current=${id === shown.id ? "page" : null}>${name}</a>`,
      )}</nav>
      <span class="badge ${kind}">${label}</span>
      ${
        view &&
        !absent &&
        html`<span class="about"><time>${time(view.starts_at)} <small>${zoneName(view.starts_at)}</small></time>
        ${view.simulated && html`<span class="badge">Simulated</span>`}
        ${view.decided && html`<span class="maker" title=${view.decided.policy && `Policy ${view.decided.policy}`}>Scheduler: ${view.decided.scheduler}</span>`}</span>`
      }
    <//>
    ${
      absent
        ? html`<${NoSuchFleet} ...${header} />`
        : view
          ? html`<main class="view ${shown.id} ${stale ? "stale" : ""}">
        <${shown.View} ...${{ ...rest, fleet, view, feed, stale, live, call }} slot=${frozen ?? view.slot} />
      </main><${Forms} feed=${feed} />`
          : html`<main><p class="empty" role="status">${feed.error && !unknown ? sentence(feed.error.message) : "Connecting…"}</p></main>`
    }`;
}

function NoSuchFleet({ fleet, fleets }) {
  return html`<main><div class="empty" role="status">
    <h2>There is no fleet called ${fleet}</h2>
    <p>${fleets.length ? "Open one of these, or make it with " : "Make it with "}<code>cgrdqn register</code>.</p>
    <ul>${fleets.map((id) => html`<li key=${id}><a href=${link({ fleet: id })}>${id}</a></li>`)}</ul>
  </div></main>`;
}

/** The wait before the next poll: until just after the next slot begins, and at most two seconds. */
const pollDelayMs = (view) =>
  view && !view.stepped ? Math.max(400, Math.min(2000, view.clock.slot_ends_in_ms + 60)) : 1000;
