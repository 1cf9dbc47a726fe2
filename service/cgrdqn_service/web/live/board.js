// The Live view: one slot of the fleet on the map and in the lists, over the run of slots around it.

import { amend, useAddress } from "../address.js";
import { usePolled } from "../api.js";
import { FleetMap } from "../map/map.js";
import { Panel } from "../panel/panel.js";
import { OverrideForm } from "../steering/overrides.js";
import { Figures, Notices } from "../summary.js";
import { FleetCharts } from "../time/charts.js";
import { useHistory } from "../time/history.js";
import { Timeline } from "../time/timeline.js";
import { html, useEffect, useMemo, useState } from "../ui.js";

const DAY_MS = 86_400_000;

/** Opens the panel of a site or drone, or closes it. */
const onSelect = (thing) => amend({ site: null, drone: null, ...(thing && { [thing.kind]: thing.id }) });
const onTab = (tab) => amend({ list: tab });
const onScrub = (slot) => amend({ slot });

export function Board({ view, feed, stale, live, slot, call, me, settings }) {
  const { site, drone, list: tab = "Sites" } = useAddress();
  const selected = useMemo(() => (drone ? { kind: "drone", id: drone } : site && { kind: "site", id: site }), [site, drone]);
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
  return html`
    <${Figures} view=${view} total=${totals.error ? null : totals.value?.total} onAttention=${showTrouble} />
    <div class="stage">
      <${Notices} view=${view} feed=${feed} stale=${stale} live=${live} onLive=${() => onScrub(null)} />
      <${FleetMap} ...${shared} settings=${settings} />
    </div>
    <${Panel} ...${{ ...shared, tab, onTab, filter, onFilter, steer }} onChanged=${feed.refresh} />
    <${Timeline} ...${shared} />
    <${FleetCharts} ...${shared} />
    ${form && html`<${OverrideForm} ...${form} view=${view} call=${call} onClose=${closeForm} />`}
    <div role="status">${done && html`<p class="toast">${done}: set. It takes hold within two slots.</p>`}</div>`;
}
