// The Live view: one slot of the fleet on the map and in the lists, over the run of slots around it.

import { amend, useAddress } from "../address.js";
import { usePolled } from "../api.js";
import { FleetMap } from "../map/map.js";
import { Panel } from "../panel/panel.js";
import { onSelect, useSelected } from "../selection.js";
import { useBoard } from "../sorties/board.js";
import { FlightNotices } from "../sorties/notices.js";
import { Figures, Notices } from "../summary.js";
import { FleetCharts } from "../time/charts.js";
import { useHistory } from "../time/history.js";
import { Timeline } from "../time/timeline.js";
import { html, useState } from "../ui.js";
import { DAY_MS } from "../words.js";

/** Selects what was picked on the map. A dock's panel is in the Sorties view. */
function onPick(thing) {
  onSelect(thing);
  if (thing.kind === "dock") amend({ view: "sorties", list: null });
}
const onTab = (tab) => amend({ list: tab });
const onScrub = (slot) => amend({ slot });

export function Board({ fleet, view, feed, stale, live, slot, call, me, settings }) {
  const { list: tab = "Sites" } = useAddress();
  const selected = useSelected(["drone", "site"]);
  const [filters, setFilters] = useState({});
  const filter = filters[tab] ?? { text: "", trouble: false },
    onFilter = (changed) => setFilters({ ...filters, [tab]: changed });
  const history = useHistory(call, view, slot, live);
  const since = new Date(view.clock.time_ms - DAY_MS).toISOString();
  const totals = usePolled(
    () => call("GET", "/totals", { query: { since } }),
    [],
    () => 5000,
  );

  const flights = useBoard(call, view, { only_up: true }),
    board = flights.value;

  const maySteer = me.role !== "viewer";
  const shared = { view, history, slot, live, call, selected, onSelect, onScrub };
  function showTrouble() {
    onSelect(null);
    onTab("Drones");
    setFilters({ ...filters, Drones: { text: "", trouble: true } });
    document.querySelector(".panel").scrollIntoView({ block: "nearest" });
  }
  return html`
    <${Figures} view=${view} total=${totals.error ? null : totals.value?.total} onAttention=${showTrouble} />
    <div class="stage">
      <${Notices} ...${{ view, feed, stale, live, call, maySteer }} onLive=${() => onScrub(null)}>
        <${FlightNotices} board=${board} error=${!stale && flights.error} fleet=${fleet} />
      <//>
      <${FleetMap} ...${shared} settings=${settings} board=${live ? board : null} onSelect=${onPick} />
    </div>
    <${Panel} ...${{ ...shared, tab, onTab, filter, onFilter, fleet, maySteer }} />
    <${Timeline} ...${shared} />
    <${FleetCharts} ...${shared} />`;
}
