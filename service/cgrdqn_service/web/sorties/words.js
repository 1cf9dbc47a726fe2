// Sorties, gaps and directives in words.

import { counted, siteName, time } from "../words.js";

/** A time to the minute. */
export const minute = (when) => time(when).slice(0, -3);
export const period = ({ since, until }) => `${minute(since)} to ${minute(until)}`;

/** For each state of a sortie: how its bar is drawn, its name, and what it means. */
const STATES = {
  landed: ["flown", "Flown", "These times are as its drone reported them."],
  airborne: ["up", "Under way", "Its drone says that it is in the air. These times are as planned."],
  cleared: ["up", "Launching", "It has had leave to launch, and is not yet known to be up."],
  unconfirmed: ["unsure", "May be up", "It may be in the air, but its drone has not confirmed that."],
  released: ["released", "Released", "It may launch at its time, if the weather, the drone and its charge allow."],
  advice: ["advice", "Advised only", "It will not launch unless an operator releases it."],
  held: ["withdrawn", "Held", "A hold or grounding keeps its drone down."],
  gone: ["withdrawn", "No longer planned", "It was replaced, withdrawn or missed, or it landed over an hour ago."],
};

export function sortieState({ state, gone, recall }) {
  const [kind, label, meaning] = STATES[gone ? "gone" : state];
  return { kind, meaning, label: recall && kind === "up" ? "Called home" : label };
}

export const isUp = ({ state }) => ["cleared", "airborne", "unconfirmed"].includes(state);
export const isWaiting = ({ state }) => ["advice", "released", "held"].includes(state);
/** The drones that may be in the air, with or without a sortie of the service's. */
export function dronesUp({ drones, sorties }) {
  const flying = new Set(sorties.filter(isUp).map(({ drone }) => drone));
  return drones.filter(({ id, phase }) => flying.has(id) || (phase && phase !== "docked"));
}

export const PHASES = {
  docked: "In its dock",
  outbound: "Flying out",
  on_station: "On station",
  returning: "Flying home",
};

export const EARLY = {
  battery: "its battery ran low",
  wind: "the wind was too strong",
  rain: "the rain was too heavy",
  temperature: "it was too hot or cold",
  zone: "a zone closed",
  fault: "it had a fault",
  link: "it lost its link",
  recalled: "it was recalled",
};

export const GAPS = {
  wind: "The wind is too strong to fly there and back.",
  rain: "The rain is heavier than the drones may fly in.",
  temperature: "It is too hot or too cold for the drones.",
  zone: "A no-fly zone covers the site, or cuts it off.",
  out_of_range: "No dock is near enough to fly there and back.",
  max_airborne: "As many drones as are allowed will be in the air already.",
  separation: "A drone must wait, to keep clear of another.",
  too_few_drones: "No drone that is charged and free can be there in time.",
  held: "An operator is keeping every drone down.",
};

/** Returns a function from a site's id to what it is called. */
export function siteNames({ sites }) {
  const names = new Map(sites.map((site) => [site.id, siteName(site)]));
  return (id) => names.get(id) ?? id;
}
export const route = ({ visits }, nameOf) => visits.map(({ site }) => nameOf(site)).join(", then ");

export const covers = (scope, { id, drone, dock }) =>
  (scope.sortie ?? id) === id && (scope.drone ?? drone) === drone && (scope.dock ?? dock) === dock;

/** Whom a directive is for. One for a sortie also has that sortie's `drone` and `launch`. */
export function whom({ scope, drone, launch }) {
  if (scope.sortie) return launch ? `the ${minute(launch)} sortie of ${drone}` : `sortie ${scope.sortie}`;
  return scope.drone ? `drone ${scope.drone}` : scope.dock ? `dock ${scope.dock}` : "the fleet";
}

export const KINDS = { release: "Release", hold: "Hold", recall: "Recall", ground: "Grounding" };
export const keepsDown = ({ kind }) => kind === "hold" || kind === "ground";
export const titleOf = (directive) =>
  `${KINDS[directive.kind]} of ${whom(directive)}${directive.assume_calm ? ", assuming calm" : ""}`;

export function extent({ kind, starts_at, expires_at, sorties }) {
  if (kind === "recall") return `Given at ${time(starts_at)}, to ${counted(sorties.length, "drone")} in the air`;
  return expires_at ? `Until ${time(expires_at)}` : "Until it is undone";
}
