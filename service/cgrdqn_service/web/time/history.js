// The run of slots that the timeline and the charts show. Only slots that may have changed are fetched again.

import { usePolled } from "../api.js";
import { useRef } from "../ui.js";

export const WINDOW = 90;
const LATE_MS = 30000; // A slot's traffic figures can change for this long after it ends.

/** Returns the window's slots, oldest first, each `{slot, seconds, column}`. The window holds the slot shown. */
export function useHistory(call, view, slot, live) {
  const kept = useRef({ epoch: null, last: 0, columns: new Map(), asked: new Set(), settled: new Set() }).current;
  const now = view.clock.slot,
    settlesIn = Math.min(WINDOW, 3 + Math.ceil(LATE_MS / view.slot_ms));
  const epoch = `${Date.parse(view.starts_at) - view.slot * view.slot_ms} ${view.slot_ms}`;
  // The epoch changes when the fleet is deleted and another is made with the same id.
  if (epoch !== kept.epoch) Object.assign(kept, { epoch, columns: new Map(), asked: new Set(), settled: new Set() });
  for (const each of kept.columns.keys()) if (each < view.oldest_slot) kept.columns.delete(each);
  if (live || slot > kept.last || slot <= kept.last - WINDOW) kept.last = live ? now : Math.min(now, slot + WINDOW / 3);
  const { last } = kept;
  const slots = Array.from({ length: WINDOW }, (_, index) => last - WINDOW + 1 + index);

  const { at, error } = usePolled(
    async () => {
      const wanted = slots.filter((each) => each >= view.oldest_slot && !kept.settled.has(each));
      for (let before_slot = wanted.at(-1) + 1; before_slot; ) {
        const page = await call("GET", "/timeline", { query: { before_slot, slots: before_slot - wanted[0] } });
        const rows = new Map(page.drones.map((id, index) => [id, index]));
        for (const column of page.columns) kept.columns.set(column.slot, { ...column, rows });
        before_slot = page.next_before_slot;
      }
      for (const each of wanted) if (each <= now - settlesIn) kept.settled.add(each);
      for (const each of wanted) kept.asked.add(each);
      for (const each of kept.asked) {
        if (Math.abs(each - last) > 5 * WINDOW)
          for (const known of [kept.asked, kept.settled, kept.columns]) known.delete(each);
      }
    },
    [epoch, last, Math.min(now, last + 3)],
    () => 5000,
  );

  const seconds = (each) => (Date.parse(view.starts_at) + (each - view.slot) * view.slot_ms) / 1000;
  const missed = (each) => kept.asked.has(each) && each >= view.oldest_slot && !kept.columns.has(each);
  return {
    error,
    version: `${at} ${last}`,
    slots: slots.map((each) => ({
      slot: each,
      seconds: seconds(each),
      column: kept.columns.get(each),
      missed: missed(each),
    })),
  };
}
