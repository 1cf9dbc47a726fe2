// Beside the map and the timeline: the fleet's controls and lists, or what is selected.

import { amend, useAddress } from "../address.js";
import { Tabs } from "../panel/tabs.js";
import { html, useEffect, useRef } from "../ui.js";
import { DETAILS } from "./details.js";
import { Directing, DirectiveRows, GapRows, SortieRows } from "./lists.js";
import { isWaiting } from "./words.js";

export function SortiePanel(props) {
  const { selected, onSelect } = props;
  const box = useRef(),
    opener = useRef();

  // The focus goes into a detail when it opens, and back to where it was when that closes.
  useEffect(() => {
    if (selected) {
      opener.current ??= document.activeElement;
      box.current.querySelector("h2").focus({ preventScroll: matchMedia("(min-width: 901px)").matches });
    } else if (opener.current) {
      const isThere = opener.current.isConnected && opener.current !== document.body;
      (isThere ? opener.current : box.current.querySelector("[aria-selected=true]")).focus();
      opener.current = null;
    }
  }, [selected]);

  return html`<aside class="card panel" aria-label=${selected ? "Selected" : "Lists"} ref=${box}
    onKeyDown=${(event) => event.key === "Escape" && onSelect(null)}>${
      selected
        ? html`<div class="scroll detail" key="${selected.kind}:${selected.id}"><${DETAILS[selected.kind]} ...${props} id=${selected.id} /></div>`
        : html`<${Lists} ...${props} />`
    }</aside>`;
}

function Lists(props) {
  const { board, maySteer } = props,
    { gaps, directives } = board;
  const waiting = board.sorties.filter(isWaiting);
  const counts = { Planned: waiting.length, Gaps: gaps.length, "In force": directives.length };
  const { list } = useAddress(),
    tab = Object.hasOwn(counts, list) ? list : "Planned";
  const lists = {
    Planned: html`<${SortieRows} ...${props} sorties=${waiting} none="No sortie is planned." />`,
    Gaps: html`<p class="key padded">Times that the survey asks for and no drone will watch${board.simulated ? "" : ", even if every sortie is released"}. They are predicted.</p>
      <${GapRows} ...${props} gaps=${gaps} none="No gap is predicted." />`,
    "In force": html`<${DirectiveRows} ...${props} directives=${directives} none="No release, hold, recall or grounding is in force." />`,
  };
  return html`${
    maySteer &&
    html`<div class="whole-fleet"><h2>The whole fleet</h2><${Directing} ...${props} scope=${{}} />
      <p class="key">For one sortie, drone or dock, select it.${board.simulated && " Simulated sorties are released for you."}</p></div>`
  }
    <${Tabs} ...${{ counts, tab }} onTab=${(name) => amend({ list: name })} />
    <div class="scroll" role="tabpanel" aria-label=${tab} key=${tab} tabindex="0">${lists[tab]}</div>`;
}
