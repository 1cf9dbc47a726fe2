// What the panels of a site and of a drone have in common.

import { usePolled } from "../api.js";
import { WINDOW } from "../time/history.js";
import { html } from "../ui.js";

export function Heading({ name, label, mark, onSelect }) {
  return html`<header>${mark}<div><h2 tabindex="-1">${name}</h2><p>${label}</p></div>
    <button aria-label="Close" title="Close (Esc)" onClick=${() => onSelect(null)}>×</button></header>`;
}

/** Each fact is a value, or a value and a note on it. */
export function Facts({ facts }) {
  return html`<dl class="facts">${Object.entries(facts).map(([name, fact]) => {
    const [value, note] = [fact].flat();
    return html`<div><dt>${name}</dt><dd>${value}${note && html`<small>${note}</small>`}</dd></div>`;
  })}</dl>`;
}

/** Returns one of the service's histories, lined up with the timeline's slots. A slot with no entry is a gap. */
export function usePast(call, route, field, { slots }, slot) {
  const last = slots.at(-1).slot;
  const { value, at } = usePolled(
    () => call("GET", route, { query: { before_slot: last + 1, limit: WINDOW } }),
    [last],
    () => 5000,
  );
  const entries = new Map(value?.[field].map((entry) => [entry.slot, entry]));
  return {
    axis: {
      version: `${at} ${last}`,
      times: slots.map((each) => each.seconds),
      marked: slots.findIndex((each) => each.slot === slot),
    },
    values: (read) => slots.map((each) => (entries.has(each.slot) ? read(entries.get(each.slot)) : null)),
  };
}
