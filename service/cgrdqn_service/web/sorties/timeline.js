// Who flies and charges when, and when each site is watched. Only the lanes in sight are drawn.

import { html, useMemo, useRef, useSize, useState } from "../ui.js";
import { droneLanes, siteLanes } from "./lanes.js";
import { useStill } from "./still.js";
import { minute } from "./words.js";

const MINUTE_MS = 60_000,
  STEP_MS = 15 * MINUTE_MS;
const LANE_PX = matchMedia("(pointer: coarse)").matches ? 34 : 24,
  LANES_IN_SIGHT = 16,
  SPARE_LANES = 4;
const KEY = {
  flown: "Flown",
  up: "Under way",
  unsure: "May be up",
  released: "Released",
  advice: "Advised only",
  charging: "Charging, estimated",
  gap: "Gap, predicted",
  unplanned: "Beyond the plan",
};

export function SortieTimeline({ board, view, nameOf, selected, onSelect }) {
  const box = useRef();
  const { width } = useSize(box);
  const now = Date.parse(board.time),
    span = (width < 600 ? 4 : 8) * STEP_MS;

  // The axis stands still and the present moves along it. It catches up in steps, and never under the pointer.
  const [turned, setTurned] = useState(0);
  const [[{ start }], holder] = useStill([{ id: "axis", start: (Math.floor(now / STEP_MS) - 1) * STEP_MS }], ["start"]);
  const since = start + turned * STEP_MS,
    at = (when) => (100 * (when - since)) / span;
  const ticks = Array.from({ length: span / STEP_MS }, (_, index) => since + index * STEP_MS);
  const turn = (steps) => () => setTurned(steps);

  const drones = useMemo(() => droneLanes(board, nameOf), [board]),
    sites = useMemo(() => siteLanes(board, view.sites, nameOf), [board]);
  const shared = { at, selected, onSelect };
  return html`<section class="card rota" aria-labelledby="rota-title" ref=${box}
    style=${{ "--lane": `${LANE_PX}px`, "--step": `${100 / ticks.length}%`, "--now": `${at(now)}%`, "--planned": `${at(Date.parse(board.planned_until ?? board.time))}%` }}>
    <header>
      <h2 id="rota-title">Timeline</h2>
      <button onClick=${turn(turned - 2)}>Earlier</button>
      <button onClick=${turn(0)} aria-disabled=${String(!turned)}>Now</button>
      <button onClick=${turn(turned + 2)}>Later</button>
    </header>
    <div ...${holder}>
      <div class="axis"><h3>Drones <small>${board.drones.length}</small></h3><div>${ticks.map((tick) => html`<time style=${{ left: `${at(tick)}%` }}>${minute(tick).slice(-5)}</time>`)}</div></div>
      <${Lanes} name="Drones" lanes=${drones} ...${shared} />
      <h3>Sites <small>${sites.length}</small></h3>
      <${Lanes} name="Sites" lanes=${sites} ...${shared} />
    </div>
    <ul class="legend">${Object.entries(KEY).map(([kind, name]) => html`<li><i class="swatch ${kind}" />${name}</li>`)}</ul>
  </section>`;
}

/** The lanes are one stop for the Tab key. Up and down move between them, and left and right along one. */
function Lanes({ name, lanes, ...shared }) {
  const [top, setTop] = useState(0),
    [chosen, setChosen] = useState(0);
  const first = Math.max(0, top - SPARE_LANES),
    drawn = lanes.slice(first, top + LANES_IN_SIGHT + SPARE_LANES);
  const stop = chosen >= first && chosen < first + drawn.length ? chosen : top;

  function move(event) {
    const lane = event.target.closest(".lane"),
      buttons = [...(lane?.querySelectorAll("button") ?? [])];
    const next = {
      ArrowUp: lane?.previousElementSibling?.firstElementChild,
      ArrowDown: lane?.nextElementSibling?.firstElementChild,
      ArrowLeft: buttons[buttons.indexOf(event.target) - 1],
      ArrowRight: buttons[buttons.indexOf(event.target) + 1],
    }[event.key];
    if (!next) return;
    event.preventDefault();
    next.focus();
  }
  // Half a lane at the foot shows that there are more.
  const maxHeight = (lanes.length > LANES_IN_SIGHT ? LANES_IN_SIGHT - 0.5 : LANES_IN_SIGHT) * LANE_PX;
  return html`<div class="lanes" role="group" aria-label=${name} style=${{ maxHeight }}
    onScroll=${({ target }) => setTop(Math.floor(target.scrollTop / LANE_PX))} onKeyDown=${move}>
    <div style=${{ height: lanes.length * LANE_PX, paddingTop: first * LANE_PX }}>${drawn.map(
      (lane, index) => html`<${Lane} key="${lane.kind}:${lane.id}" ...${shared} lane=${lane}
        isStop=${first + index === stop} onEnter=${() => setChosen(first + index)} />`,
    )}</div>
  </div>`;
}

function Lane({ lane: { kind, id, name, note, trouble, bars }, at, selected, onSelect, isStop, onEnter }) {
  const [kept, holder] = useStill(bars, ["since", "until"]);
  const isChosen = (thing) => selected?.kind === thing.kind && selected.id === thing.id;

  function drawn(bar) {
    const left = Math.max(0, at(bar.since)),
      right = Math.min(100, at(bar.until));
    if (left >= right || (bar.gone && !bar.sortie)) return null;
    const place = { left: `${left}%`, width: `${right - left}%` },
      title = bar.gone ? "No longer planned" : bar.describe();
    if (!bar.sortie)
      return html`<i key=${bar.id} class="spell ${bar.kind}" style=${place} role="img" title=${title} />`;
    const sortie = { kind: "sortie", id: bar.sortie };
    return html`<button key=${bar.id} class="spell ${bar.gone ? "withdrawn" : bar.kind} ${isChosen(sortie) ? "chosen" : ""}"
      style=${place} tabindex="-1" title=${title} aria-label=${title} onClick=${() => onSelect(sortie)}><span>${bar.text}</span></button>`;
  }
  return html`<div class="lane ${kind} ${isChosen({ kind, id }) ? "chosen" : ""}" ...${holder}>
    <button class="label" tabindex=${isStop ? 0 : -1} title=${trouble ? `${name}: ${trouble}` : name} onFocus=${onEnter}
      onClick=${() => onSelect({ kind, id })}><span>${name}</span> <small class=${trouble ? "alarm" : ""}>${note}</small></button>
    <div class="track">${kept.map(drawn)}</div>
  </div>`;
}
