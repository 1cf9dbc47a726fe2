// The turning diagram, which the service draws.

import { h, html, useState } from "../ui.js";

const SHAPES = new Set(["svg", "g", "title", "rect", "circle", "path", "text"]);
const DRAWING = /^(viewBox|role|transform|d|d?[xy]|r|width|height|fill|opacity|stroke.*|font-.*|text-anchor)$/;
const PERIODS = { seen: "All that was seen", morning: "Morning peak", evening: "Evening peak" };

export function Diagram({ diagrams }) {
  const [picked, setPicked] = useState();
  const offered = Object.keys(diagrams);
  const shown = offered.includes(picked) ? picked : offered[0];
  return html`<section class="card turning" aria-labelledby="diagram-title">
    <div class="heading"><h3 id="diagram-title">Turning diagram</h3>${
      shown &&
      html`<select aria-label="Period of the diagram" value=${shown} onChange=${({ target }) => setPicked(target.value)}>
        ${offered.map((each) => html`<option key=${each} value=${each}>${PERIODS[each]}</option>`)}</select>`
    }</div>
    ${
      shown
        ? html`<figure>${shapes(new DOMParser().parseFromString(diagrams[shown], "image/svg+xml").documentElement)}</figure>
          <p class="key">In vehicles. NBL arrives northbound and turns left; T is through, R right and U a U-turn.</p>`
        : html`<p class="empty">There is nothing to draw.</p>`
    }
  </section>`;
}

/** Returns a parsed SVG with only its shapes and text, so that no name in it can act as markup. */
function shapes(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (!SHAPES.has(node.localName)) return null;
  const kept = [...node.attributes].filter(({ name }) => DRAWING.test(name)).map(({ name, value }) => [name, value]);
  return h(node.localName, Object.fromEntries(kept), [...node.childNodes].map(shapes));
}
