// The panel of one sortie, drone, dock or site.

import { Facts, Heading } from "../panel/details.js";
import { html, useRef } from "../ui.js";
import { age, counted, number, percent, sentence, time } from "../words.js";
import { recallSortie, releaseSortie, upIn } from "./forms.js";
import { Directing, DirectiveRows, GapRows, SortieRows } from "./lists.js";
import { covers, EARLY, isUp, minute, PHASES, sortieState } from "./words.js";

/** It goes on showing a sortie that has left the plan, and never the one that replaced it. */
function SortieDetail({ id, ...props }) {
  const { board, call, maySteer, nameOf, onSelect } = props;
  const seen = useRef();
  seen.current = board.sorties.find((each) => each.id === id) ?? (seen.current && { ...seen.current, gone: true });
  const sortie = seen.current,
    { kind, label, meaning } = sortieState(sortie ?? { gone: true });
  if (!sortie) return html`<${Heading} name="Sortie" ...${{ label, onSelect }} /><p class="why">${meaning}</p>`;

  const { drone, dock, flown, recall, back_at } = sortie,
    { launch, land, visits } = flown ?? sortie;
  const open = (thing) => html`<button class="text" onClick=${() => onSelect(thing)}>${thing.id}</button>`;
  const facts = {
    Drone: open({ kind: "drone", id: drone }),
    Dock: open({ kind: "dock", id: dock }),
    Launch: [time(launch), flown && `planned ${time(sortie.launch)}`],
    Landing: back_at
      ? [time(back_at), `estimated; planned ${time(sortie.land)}`]
      : [time(land), flown ? `planned ${time(sortie.land)}` : "planned"],
    Energy: flown
      ? [`${number(flown.energy_wh, 1)} Wh`, `planned ${number(sortie.energy_wh, 1)} Wh`]
      : [`${number(sortie.energy_wh, 1)} Wh`, "planned"],
    Battery: flown
      ? [percent(flown.landing_pct / 100), "on landing"]
      : [percent(sortie.launch_pct / 100), "at least, to launch"],
    Height: [`${number(sortie.height_m)} m`, "above the dock"],
  };
  const mayRecall = !sortie.gone && isUp(sortie) && recall?.cause !== "recalled";
  return html`<${Heading} name="The ${minute(sortie.launch)} sortie of ${drone}" mark=${html`<i class="swatch ${kind}" />`} ...${{ label, onSelect }} />
    <p class="why">${meaning}
      ${recall && !sortie.gone && ` It turns for home ${recall.at === board.time ? "now" : `at ${time(recall.at)}`}, as ${EARLY[recall.cause]}.`}
      ${flown?.early && ` It came home early, as ${EARLY[flown.early]}.`}</p>
    ${
      maySteer &&
      html`<div class="actions">
        ${kind === "advice" && html`<button class="primary" onClick=${() => releaseSortie(call, board, sortie, nameOf)}>Release this sortie…</button>`}
        ${mayRecall && html`<button onClick=${() => recallSortie(call, sortie)}>Recall this sortie…</button>`}
      </div>`
    }
    <${Facts} facts=${facts} />
    <h3>${flown ? "Watched" : "To watch"}</h3>
    <ul>${visits.map((visit) => html`<li><b>${nameOf(visit.site)}</b>, ${time(visit.arrive)} to ${time(visit.leave)}</li>`)}</ul>
    <${InForce} ...${props} applies=${({ scope }) => covers(scope, sortie)} />`;
}

function DroneDetail({ id, ...props }) {
  const { board, maySteer, onSelect } = props;
  const drone = board.drones.find((each) => each.id === id);
  if (!drone) return html`<${Heading} name=${id} label="No dock has this drone" onSelect=${onSelect} />`;
  const { dock, phase, battery_pct, heard_at, unavailable } = drone;
  const facts = {
    Dock: html`<button class="text" onClick=${() => onSelect({ kind: "dock", id: dock })}>${dock}</button>`,
    Battery: [
      percent(battery_pct && battery_pct / 100),
      heard_at && `reported ${age(Date.parse(board.time) - Date.parse(heard_at))} ago`,
    ],
  };
  return html`<${Heading} name=${id} label=${PHASES[phase] ?? "Not heard yet"} onSelect=${onSelect} />
    ${maySteer && html`<${Directing} ...${props} scope=${{ drone: id }} />`}
    <${Facts} facts=${facts} />
    ${unavailable && html`<p class="notice warn">It is given no sortie. ${sentence(unavailable)}</p>`}
    <${InForce} ...${props} applies=${({ scope }) => covers(scope, { drone: id, dock })} />
    <${Sorties} ...${props} applies=${(sortie) => sortie.drone === id} />`;
}

function DockDetail({ id, ...props }) {
  const { board, maySteer, onSelect } = props;
  const dock = board.docks.find((each) => each.id === id);
  if (!dock) return html`<${Heading} name=${id} label="There is no such dock" onSelect=${onSelect} />`;
  const label = `${counted(dock.drones, "drone")}, ${upIn(board, { dock: id })} in the air`;
  const own = new Set(board.drones.filter((drone) => drone.dock === id).map((drone) => drone.id));
  return html`<${Heading} name="Dock ${id}" ...${{ label, onSelect }} />
    ${maySteer && html`<${Directing} ...${props} scope=${{ dock: id }} />`}
    <${InForce} ...${props} applies=${({ scope }) => covers(scope, { dock: id }) || own.has(scope.drone)} />
    <${Sorties} ...${props} applies=${(sortie) => sortie.dock === id && !sortie.flown} />`;
}

function SiteDetail({ id, ...props }) {
  const { board, view, nameOf, onSelect } = props;
  if (!view.sites.some((site) => site.id === id))
    return html`<${Heading} name=${id} label="There is no such site" onSelect=${onSelect} />`;
  return html`<${Heading} name=${nameOf(id)} label="Site" onSelect=${onSelect} />
    <h3>Coming gaps</h3>
    <${GapRows} ...${props} gaps=${board.gaps.filter((gap) => gap.site === id)} none="None is predicted." />
    <${Sorties} ...${props} applies=${({ flown, visits }) => !flown && visits.some(({ site }) => site === id)} />`;
}

const InForce = ({ applies, ...props }) => html`<h3>In force</h3>
  <${DirectiveRows} ...${props} directives=${props.board.directives.filter(applies)} none="No release, hold, recall or grounding." />`;

const Sorties = ({ applies, ...props }) => html`<h3>Sorties</h3>
  <${SortieRows} ...${props} sorties=${props.board.sorties.filter(applies)} none="None is planned." />`;

export const DETAILS = { sortie: SortieDetail, drone: DroneDetail, dock: DockDetail, site: SiteDetail };
