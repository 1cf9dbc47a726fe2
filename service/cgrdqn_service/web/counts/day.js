// One site's report on one day: fetching it, and reading its quarter-hours.

import { usePolled } from "../api.js";
import { useRef } from "../ui.js";
import { APPROACHES, QUARTER_MS } from "./local.js";

const OPEN_MS = 30_000,
  CLOSED_MS = 600_000;
const LATE_MS = 2 * QUARTER_MS; // A late watch can still change a day that has just ended.
const PATIENCE_MS = 120_000; // The service works on one report at a time.

/**
 * Returns `{day, error, refresh}`. The day is the site's report, with its `diagrams` and the fleet's `now_ms` then.
 * A report is costly, so only the counted bins are polled, and it is fetched again only when they have changed.
 */
export function useDay(call, site, date, now_ms) {
  const last = useRef(),
    refreshes = useRef(0);
  const asked = JSON.stringify([site, date]);
  const get = (route, query) => call("GET", route, { query, timeoutMs: PATIENCE_MS });

  async function ask() {
    try {
      const { until, bins } = await get("/counts", { site, date });
      const version = JSON.stringify([asked, until, bins, refreshes.current]);
      if (last.current?.version !== version) {
        const { report, diagrams } = await get(`/sites/${encodeURIComponent(site)}/report`, { date });
        last.current = { ...report, ...report.sites[0], diagrams, asked, version, now_ms };
      }
      return last.current;
    } catch (error) {
      throw Object.assign(error, { asked });
    }
  }
  const isClosed = (day) => day?.asked === asked && now_ms > Date.parse(day.until) + LATE_MS;
  const { value, error, refresh } = usePolled(ask, [asked], (day) => (isClosed(day) ? CLOSED_MS : OPEN_MS));
  return {
    day: value?.asked === asked ? value : null,
    error: error?.asked === asked ? error : null,
    refresh() {
      refreshes.current += 1;
      refresh();
    },
  };
}

/** Returns the day's quarter-hours so far, each with its counted `bin`, if any, and whether it `isRunning`. */
export function quartersOf({ quarters, bins, now_ms }) {
  const byStart = new Map(bins.map((bin) => [Date.parse(bin.start), bin]));
  return quarters.flatMap((quarter) => {
    const ms = Date.parse(quarter.start);
    return ms > now_ms ? [] : [{ ...quarter, bin: byStart.get(ms), isRunning: now_ms < ms + QUARTER_MS }];
  });
}

/**
 * Returns the streams of traffic at a site: its `total`, `approaches` and `movements`. Each has a `code`, a `name`,
 * `volume(quarter)`, and `seen(quarter)`: the vehicles counted in the seconds watched.
 */
export function streamsOf({ movements, seen }) {
  const sum = (bin, has) => bin?.movements.filter(has).reduce((all, each) => all + each.vehicles, 0) ?? 0;
  const stream = (code, name, has, find) => ({
    code,
    name,
    seen: ({ bin }) => sum(bin, has),
    // A stream that no vehicle was ever seen in has no estimate.
    volume: (quarter) =>
      find(quarter) ?? (quarter.total.basis === "counted" ? { basis: "counted", vehicles: 0 } : { basis: "unknown" }),
  });
  return {
    total: {
      code: "",
      name: "All traffic",
      seen: ({ bin }) => sum(bin, Boolean) + (bin?.unassigned ?? 0),
      volume: (quarter) => quarter.total,
    },
    approaches: [...new Set(movements.map((each) => each.approach))].map((code) =>
      stream(
        code,
        APPROACHES[code],
        (each) => each.approach === code,
        (quarter) => quarter.approaches[code],
      ),
    ),
    movements: movements
      .filter(({ turn, code }) => turn !== "u-turn" || seen.movements[code])
      .map(({ code, approach, turn, exit }) => {
        const has = (each) => each.approach === approach && each.turn === turn && each.exit === exit;
        const name = `${APPROACHES[approach]}, ${turn === "u-turn" ? "U-turn" : turn}`;
        return stream(code, name, has, (quarter) => quarter.movements.find(has));
      }),
  };
}
