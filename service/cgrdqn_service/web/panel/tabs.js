// A panel's row of tabs. It is one stop for the Tab key, and the arrows move along it.

import { html } from "../ui.js";

/** `counts` has each tab's name, in order, with the number shown beside it. */
export function Tabs({ counts, tab, onTab }) {
  const names = Object.keys(counts);
  function turn(event) {
    const step = { ArrowRight: 1, ArrowLeft: names.length - 1 }[event.key];
    if (step) event.currentTarget.children[(names.indexOf(tab) + step) % names.length].focus();
  }
  return html`<div role="tablist" onKeyDown=${turn}>${names.map(
    (name) => html`<button role="tab" aria-selected=${String(name === tab)} tabindex=${name === tab ? 0 : -1}
      onFocus=${() => onTab(name)} onClick=${() => onTab(name)}>${name} <small>${counts[name]}</small></button>`,
  )}</div>`;
}
