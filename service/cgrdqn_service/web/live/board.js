// The Live view: one slot of the fleet on the map and in the lists, over the run of slots around it.

import { amend, useAddress } from "../address.js";
import { usePolled } from "../api.js";
import { FleetMap } from "../map/map.js";
import { Panel } from "../panel/panel.js";
import { useBoard } from "../sorties/board.js";
import { FlightNotices } from "../sorties/notices.js";
import { Figures, Notices } from "../summary.js";
import { FleetCharts } from "../time/charts.js";
import { useHistory } from "../time/history.js";
import { Timeline } from "../time/timeline.js";
import { html, useMemo, useState } from "../ui.js";

const DAY_MS = 86_400_000;

/** Opens the panel of a site or drone, or closes it. */
const onSelect = (thing) => amend({ site: null, drone: null, ...(thing && { [thing.kind]: thing.id }) });
const onPick = (thing) =>
  thing.kind === "dock" ? amend({ view: "sorties", dock: thing.id, site: null, drone: null }) : onSelect(thing);
const onTab = (tab) => amend({ list: tab });
const onScrub = (slot) => amend({ slot });

export function Board({ fleet, view, feed, stale, live, slot, call, me, settings }) {
  const { site, drone, list: tab = "Sites" } = useAddress();
  const selected = useMemo(
    () => (drone ? { kind: "drone", id: drone } : site && { kind: "site", id: site }),
    [site, drone],
  );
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
