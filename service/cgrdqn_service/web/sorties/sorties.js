// The Sorties view: where a docked fleet flies and when, what it will miss, and the operators' directives.

import { said } from "../forms/outcome.js";
import { FleetMap } from "../map/map.js";
import { onSelect, useSelected } from "../selection.js";
import { PauseNotice } from "../steering/controls.js";
import { Figure } from "../summary.js";
import { html, useMemo } from "../ui.js";
import { counted, duration, number, time } from "../words.js";
import { useBoard } from "./board.js";
import { FlightNotices } from "./notices.js";
import { SortiePanel } from "./panel.js";
import { SortieTimeline } from "./timeline.js";
import { Wind } from "./wind.js";
import { isWaiting, minute, siteNames } from "./words.js";

const isOfWind = (note) => note.startsWith("The wind"); // The notices say that already.

export function Sorties({ view, me, settings, ...given }) {
  const { value: board, error, refresh } = useBoard(given.call, view);
  const selected = useSelected(),
    maySteer = me.role !== "viewer";

  // Only the map follows each slot. The rest is drawn again when the board changes, which is less often.
  const parts = useMemo(() => {
    if (!board) return null;
    const call = (...request) => given.call(...request).finally(refresh);
    const shared = { board, view, call, selected, onSelect, nameOf: siteNames(view), maySteer };
    return [Figures, SortiePanel, SortieTimeline].map((Part) => html`<${Part} ...${shared} />`);
  }, [board, selected]);

  if (!view.has_docks) return html`<${NoDocks} />`;
  if (!board) return html`<p class="card empty" role="status">${error ? said(error.message) : "Loading…"}</p>`;
  const [figures, panel, timeline] = parts;
  return html`${figures}
    <div class="stage">
      <div class="notices" role="status">
        <${PauseNotice} ...${{ view, maySteer }} call=${given.call} />
        <${FlightNotices} ...${{ board, error }} />
        ${board.notes.filter((note) => !isOfWind(note)).map((note) => html`<p class="notice">${note}</p>`)}
      </div>
      <${FleetMap} ...${{ view, settings, board, selected, onSelect }} staysPut />
    </div>
    ${panel}${timeline}`;
}

function Figures({ board, view }) {
  const { airborne, max_airborne, drones, sorties, gaps, unreleased, planned_at, simulated, wind } = board;
  const waiting = sorties.filter(isWaiting),
    released = waiting.filter(({ state }) => state === "released").length;
  const out = drones.filter((drone) => drone.unavailable).length;
  const lost_ms = gaps.reduce((sum, gap) => sum + Date.parse(gap.until) - Date.parse(gap.since), 0);
  const [gap] = gaps,
    sites = new Set(gaps.map(({ site }) => site)).size;
  const next = waiting.length ? `next at ${minute(waiting[0].launch)}` : "none is waiting";
  return html`<dl class="figures">
    <${Figure} name="In the air" value=${number(airborne)} unit="of ${counted(drones.length, "drone")}" share=${airborne / drones.length}
      note="limit ${number(max_airborne)} at once${out ? `; ${number(out)} cannot be sent` : ""}" />
    <${Figure} name=${simulated ? "Sorties planned" : "Sorties released"} value=${number(released)} share=${released / waiting.length}
      unit=${simulated ? "to come" : `of ${number(waiting.length)} planned`}
      note=${planned_at ? next : "the first plan is being made"} />
    <${Figure} name="Coming gaps, predicted" value=${number(gaps.length)} unit="at ${gap ? `${number(sites)} of ` : ""}${counted(view.sites.length, "site")}"
      share=${sites / view.sites.length}
      note=${gap ? `${duration(lost_ms / 1000)} in all, the first ${gap.since === board.time ? "now" : `at ${minute(gap.since)}`}` : unreleased ? "if every sortie is released" : planned_at ? `as planned at ${time(planned_at)}` : "not known yet"} />
    <${Wind} ...${{ wind, simulated }} />
  </dl>`;
}

function NoDocks() {
  return html`<section class="card empty no-docks">
    <h2>This fleet has no docks</h2>
    <p>Its drones are flown by other means, so the service plans no sorties for it, and only schedules their sensors.</p>
    <p>To have sorties planned, register a scenario with <code>[[docks]]</code> and a <code>[survey]</code>.
      To see one, run <code>cgrdqn demo --scenario town</code>.</p>
  </section>`;
}
