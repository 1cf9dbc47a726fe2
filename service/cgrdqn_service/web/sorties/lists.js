// The panel's rows of sorties, gaps and directives, and the buttons that direct a drone, a dock or the fleet.

import { html } from "../ui.js";
import { duration, number } from "../words.js";
import { ground, hold, recall, release, releaseSortie, undo, upIn } from "./forms.js";
import { useStill } from "./still.js";
import { extent, GAPS, minute, period, route, sortieState, titleOf } from "./words.js";

const MOST_ROWS = 100;

/** A simulated fleet's sorties need no release. */
export function Directing({ scope, board, call }) {
  const isAnyUp = upIn(board, scope) > 0;
  return html`<div class="actions">
    ${!board.simulated && html`<button onClick=${() => release(call, board, scope)}>Release…</button>`}
    <button onClick=${() => hold(call, board, scope)}>Hold…</button>
    <button aria-disabled=${String(!isAnyUp)} title=${isAnyUp ? null : "No drone is in the air"}
      onClick=${() => isAnyUp && recall(call, board, scope)}>Recall…</button>
    <button onClick=${() => ground(call, board, scope)}>Ground…</button>
  </div>`;
}

/** Each row has the same three lines, whatever its state, so that none moves another. */
function Rows({ items, none, row }) {
  const [shown, holder] = useStill(items.slice(0, MOST_ROWS));
  return html`<div ...${holder}>
    <ul class="overrides">${shown.map((item) => html`<li key=${item.id} class=${item.gone ? "over" : ""}>${row(item)}</li>`)}</ul>
    ${!shown.length && none && html`<p class="empty">${none}</p>`}
    ${items.length > MOST_ROWS && html`<p class="empty">And ${number(items.length - MOST_ROWS)} more.</p>`}
  </div>`;
}

export function SortieRows({ sorties, none, board, call, maySteer, nameOf, onSelect }) {
  function row(sortie) {
    const { kind, label } = sortieState(sortie),
      name = `${minute((sortie.flown ?? sortie).launch)} ${sortie.drone}`;
    const mayRelease = kind === "advice";
    return html`<div>
      <button class="named" onClick=${() => onSelect({ kind: "sortie", id: sortie.id })}><b>${name}</b></button>
      <span class="reason">${route(sortie, nameOf)}</span>
      <small><i class="swatch ${kind}" /> ${label}</small>
    </div>
    ${
      maySteer &&
      !board.simulated &&
      html`<button class=${mayRelease ? "" : "spent"} aria-label="Release ${name}"
        onClick=${() => releaseSortie(call, board, sortie, nameOf)}>Release…</button>`
    }`;
  }
  return html`<${Rows} items=${sorties} ...${{ none, row }} />`;
}

export function GapRows({ gaps, none, nameOf, onSelect }) {
  const row = (gap) => html`<div>
    <button class="named" onClick=${() => onSelect({ kind: "site", id: gap.site })}><b>${nameOf(gap.site)}</b></button>
    <span class="reason">${gap.gone ? "No longer expected" : `${period(gap)}, ${duration((Date.parse(gap.until) - Date.parse(gap.since)) / 1000)}`}</span>
    <small class="cause">${GAPS[gap.cause]}</small>
  </div>`;
  return html`<${Rows} items=${gaps.map((gap) => ({ ...gap, id: gapId(gap) }))} ...${{ none, row }} />`;
}

/** A gap that has begun starts at the present, so only its end identifies it. */
export const gapId = ({ site, until }) => `${site} ${until}`;

export function DirectiveRows({ directives, none, board, call, maySteer }) {
  const row = (directive) => html`<div>
      <b>${titleOf(directive)}</b>
      <span class="reason" title=${directive.reason}>${directive.author}: <q>${directive.reason}</q></span>
      <small>${directive.gone ? "Ended" : extent(directive)}</small>
    </div>
    ${
      maySteer &&
      html`<button aria-label="Undo: ${titleOf(directive)}" aria-disabled=${String(Boolean(directive.gone))}
        onClick=${() => directive.gone || undo(call, board, directive)}>Undo…</button>`
    }`;
  // Holds and groundings come first, so that no number of releases can push one off the list.
  const ordered = [...directives].sort((a, b) => (a.kind === "release") - (b.kind === "release"));
  return html`<${Rows} items=${ordered} ...${{ none, row }} />`;
}
