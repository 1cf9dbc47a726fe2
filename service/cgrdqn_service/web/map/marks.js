// The symbols for sites and drones. Each state differs in shape or sign as well as in colour.

import { html } from "../ui.js";

const SITE_SHAPES = {
  met: ["M-9-12h18a3 3 0 0 1 3 3v18a3 3 0 0 1-3 3h-18a3 3 0 0 1-3-3v-18a3 3 0 0 1 3-3z", "m-6 0 4.5 4.5 7.5-9"],
  near: ["M0-15 15 0 0 15-15 0z", "M0-6.5v7m0 5v.5"],
  far: ["M-5.5-13h11l7.5 7.5v11l-7.5 7.5h-11l-7.5-7.5v-11z", "m-5-5 10 10m0-10-10 10"],
  unknown: ["M-11-11h22v22h-22z", "M-5 0h10"],
};

export function SiteMark({ kind }) {
  const [shape, sign] = SITE_SHAPES[kind];
  return html`<svg class="mark site ${kind}" viewBox="-16 -16 32 32" aria-hidden="true">
    <path class="body" d=${shape} /><path class="sign" d=${sign} />
  </svg>`;
}

/** The ring is the battery. The bars, which show only for a poor link, are the share of uploads that arrive. */
export function DroneMark({ kind, level = 0, battery_pct, delivery, reason }) {
  const bars =
    delivery == null || delivery >= 0.8 || kind === "silent" || kind === "away" ? null : delivery >= 0.5 ? 2 : 1;
  return html`<svg class="mark drone ${kind}" viewBox="-16 -16 32 32" aria-hidden="true">
    ${
      kind === "astray"
        ? html`<path class="body" d="M0-14 15 12h-30z" />`
        : html`<circle class="halo" r="14" /><circle class="body" r=${kind === "silent" ? 12 : 9.5} />`
    }
    ${
      battery_pct != null &&
      ["on", "off", "away"].includes(kind) &&
      html`<circle class="battery ${reason === "low_battery" && kind === "off" ? "low" : ""}" r="12.3" pathLength="100"
      stroke-dasharray="${battery_pct} 100" transform="rotate(-90)" />`
    }
    <text y=${kind === "astray" ? 9 : 4.7}>${{ silent: "?", astray: "!" }[kind] ?? (level || "")}</text>
    ${kind === "away" && html`<path class="bolt" d="M2-8-5 1.5h4L-2 8l7-9.5h-4z" />`}
    ${
      bars &&
      html`<g class="link"><rect class="halo" x="4" y="4" width="14" height="13" rx="2" />
      ${[1, 2, 3].map(
        (bar) => html`<rect class=${bar > bars ? "lost" : ""} x=${2 + 3.7 * bar} y=${15 - 3 * bar}
        width="2.7" height=${3 * bar} />`,
      )}</g>`
    }
  </svg>`;
}

/** The number is of the drones that are in it. */
export function DockMark({ docked }) {
  return html`<svg class="mark dock" viewBox="-16 -16 32 32" aria-hidden="true">
    <path class="body" d="M0-15 14-4v17h-28v-17z" /><text y="8">${docked}</text>
  </svg>`;
}
