// The run of slots that the timeline and the charts show. Only what may have changed is asked for again.

import { usePolled } from "./api.js";
import { useRef } from "./ui.js";

export const WINDOW = 90;
const SETTLES_IN = 4; // By this many slots later, a slot's reports are in and its frames are fused.

/** Returns the window's slots, oldest first, each `{slot, seconds, column}`. It follows the slot shown. */
export function useHistory(call, view, slot, live) {
  const kept = useRef({ last: 0, columns: new Map(), settled: new Set() }).current;
  const now = view.clock.slot;
  if (live || slot > kept.last || slot <= kept.last - WINDOW) kept.last = live ? now : Math.min(now, slot + WINDOW / 3);
  const { last } = kept;
  const slots = Array.from({ length: WINDOW }, (_, index) => last - WINDOW + 1 + index);

  const { at } = usePolled(async () => {
    const wanted = slots.filter((each) => each >= view.oldest_slot && !kept.settled.has(each));
    for (let before_slot = wanted.at(-1) + 1; before_slot; ) {
      const page = await call("GET", "/timeline", { query: { before_slot, slots: before_slot - wanted[0] } });
      const rows = new Map(page.drones.map((id, index) => [id, index]));
      for (const column of page.columns) kept.columns.set(column.slot, { ...column, rows });
      before_slot = page.next_before_slot;
    }
    for (const each of wanted) if (each <= now - SETTLES_IN) kept.settled.add(each);
    for (const each of [...kept.settled, ...kept.columns.keys()]) {
      if (Math.abs(each - last) > 5 * WINDOW) kept.settled.delete(each), kept.columns.delete(each);
    }
  }, [last, Math.min(now, last + SETTLES_IN)], () => 5000);

  const seconds = (each) => (Date.parse(view.starts_at) + (each - view.slot) * view.slot_ms) / 1000;
  const missed = (each) => kept.settled.has(each) && !kept.columns.has(each);
  return {
    version: `${at} ${last}`,
    slots: slots.map((each) => ({ slot: each, seconds: seconds(each), column: kept.columns.get(each), missed: missed(each) })),
  };
}
