// One fleet's page: what is shown, what is selected, and the parts that draw it.

import { usePolled } from "./api.js";
import { Header } from "./header.js";
import { FleetMap } from "./map/map.js";
import { Panel } from "./panel/panel.js";
import { OverrideForm } from "./steering/overrides.js";
import { Figures, Notices, useStale } from "./summary.js";
import { FleetCharts } from "./time/charts.js";
import { useHistory } from "./time/history.js";
import { Timeline } from "./time/timeline.js";
import { html, useCallback, useEffect, useState } from "./ui.js";
import { sentence, time } from "./words.js";

const DAY_MS = 86_400_000;

export function Fleet({ fleet, service, header, ...rest }) {
  const call = useCallback(
    (method, route, options) => service(method, `/fleets/${encodeURIComponent(fleet)}${route}`, options),
    [],
  );
  const [held, setHeld] = useState(null); // The slot shown, or null for the present.
  const feed = usePolled(() => call("GET", "/view", { query: { slot: held } }), [held], pollDelayMs);
  const stale = useStale(feed),
    view = feed.value,
    live = held === null && view?.slot === view?.clock.slot;

  // Go back to live if the slot shown has become too old for the service to keep.
  useEffect(() => void (feed.error?.status === 404 && setHeld(null)), [feed.error]);

  const [kind, label] = stale
    ? ["stale", "Stale"]
    : !view
      ? ["", "Connecting"]
      : !live
        ? ["held", "History"]
        : ["live", view.stepped ? "Stepped" : "Live"];
  return html`<${Header} ...${header}>
      <span class="badge ${kind}">${label}</span>
      ${
        view &&
        html`<span class="about"><time>${time(view.starts_at)}</time>
        ${view.simulated && html`<span class="badge">Simulated</span>`}
        ${view.decided && html`<span class="maker">${view.decided.scheduler} ${view.decided.policy}</span>`}</span>`
      }
    <//>
    ${
      view
        ? html`<${Board} ...${{ ...rest, view, feed, stale, live, call }} slot=${held ?? view.slot} onScrub=${setHeld} />`
        : html`<p class="empty" role="status">${feed.error && feed.error.status !== 404 ? sentence(feed.error.message) : `Waiting for fleet ${fleet}…`}</p>`
    }`;
}

/** The wait before the next poll: until just after the next slot begins, and at most two seconds. */
const pollDelayMs = (view) =>
  view && !view.stepped ? Math.max(400, Math.min(2000, view.clock.slot_ends_in_ms + 60)) : 1000;

function Board({ view, feed, stale, live, slot, call, onScrub, me, settings }) {
  const [selected, onSelect] = useState(null),
    [tab, onTab] = useState("Sites");
  const [filter, onFilter] = useState({ text: "", trouble: false });
  const [form, setForm] = useState(null),
    [done, setDone] = useState();
  const history = useHistory(call, view, slot, live);
  const since = new Date(view.clock.time_ms - DAY_MS).toISOString();
  const totals = usePolled(
    () => call("GET", "/totals", { query: { since } }),
    [],
    () => 5000,
  );

  useEffect(() => {
    const timer = setTimeout(setDone, 5000);
    return () => clearTimeout(timer);
  }, [done]);

  const steer = me.role === "viewer" ? null : setForm;
  const shared = { view, history, slot, live, call, selected, onSelect, onScrub };
  function showTrouble() {
    onSelect(null);
    onTab("Drones");
    onFilter({ text: "", trouble: true });
  }
  function closeForm(title) {
    setForm(null);
    setDone(title);
    feed.refresh();
  }
  return html`<main class=${stale ? "stale" : ""}>
    <${Figures} view=${view} total=${totals.error ? null : totals.value?.total} onAttention=${showTrouble} />
    <div class="stage">
      <${Notices} view=${view} feed=${feed} stale=${stale} live=${live} onLive=${() => onScrub(null)} />
      <${FleetMap} ...${shared} settings=${settings} />
    </div>
    <${Panel} ...${{ ...shared, tab, onTab, filter, onFilter, steer }} onChanged=${feed.refresh} />
    <${Timeline} ...${shared} />
    <${FleetCharts} ...${shared} />
    ${form && html`<${OverrideForm} ...${form} view=${view} call=${call} onClose=${closeForm} />`}
    <div role="status">${done && html`<p class="toast">${done}: set. It takes hold within two slots.</p>`}</div>
  </main>`;
}
