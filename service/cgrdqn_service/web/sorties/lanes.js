// The timeline's lanes. A lane is a dock, drone or site, with bars that each run from `since` to `until`, in Unix ms.

import { percent } from "../words.js";
import { gapId } from "./lists.js";
import { covers, GAPS, keepsDown, period, route, sortieState } from "./words.js";

function bar(id, kind, [since, until], rest) {
  return { id, kind, since: Date.parse(since), until: Date.parse(until), ...rest };
}

function grouped(ids) {
  const bars = new Map(ids.map(({ id }) => [id, []]));
  return { of: (id) => bars.get(id), add: (id, made) => bars.get(id)?.push(made) };
}

/** Each dock, followed by its drones with their sorties and charging. */
export function droneLanes({ docks, drones, sorties, charging, directives }, nameOf) {
  const bars = grouped(drones);
  for (const spell of charging)
    bars.add(
      spell.drone,
      bar(`charging ${spell.since}`, "charging", [spell.since, spell.until], {
        describe: () => `Charging, estimated: ${period(spell)}`,
      }),
    );
  for (const sortie of sorties) {
    const { launch } = sortie.flown ?? sortie,
      land = sortie.flown?.land ?? sortie.back_at ?? sortie.land,
      { kind, label } = sortieState(sortie),
      text = route(sortie, nameOf);
    const describe = () => `${label}: ${sortie.drone} to ${text}, ${period({ since: launch, until: land })}`;
    bars.add(sortie.drone, bar(sortie.id, kind, [launch, land], { sortie: sortie.id, text, describe }));
  }
  const barred = directives.filter(keepsDown).map(({ scope }) => scope);
  const note = ({ id, dock, battery_pct, unavailable }) =>
    !unavailable
      ? percent(battery_pct / 100)
      : barred.some((scope) => covers(scope, { drone: id, dock }))
        ? "held"
        : "unavailable";
  return docks.flatMap(({ id }) => [
    { kind: "dock", id, name: `Dock ${id}`, bars: [] },
    ...drones
      .filter(({ dock }) => dock === id)
      .map((drone) => ({
        kind: "drone",
        id: drone.id,
        name: drone.id,
        note: note(drone),
        trouble: drone.unavailable,
        bars: bars.of(drone.id),
      })),
  ]);
}

/** Each site, with the visits that watch it and its coming gaps. A recall ends a visit early. */
export function siteLanes({ sorties, gaps }, sites, nameOf) {
  const bars = grouped(sites);
  for (const sortie of sorties) {
    const { kind, label } = sortieState(sortie),
      turn = sortie.recall?.at;
    (sortie.flown ?? sortie).visits.forEach(({ site, arrive, leave }, index) => {
      const until = turn && Date.parse(turn) < Date.parse(leave) ? turn : leave;
      const describe = () => `${label}: ${sortie.drone} at ${nameOf(site)}, ${period({ since: arrive, until })}`;
      if (Date.parse(arrive) < Date.parse(until))
        bars.add(
          site,
          bar(`${sortie.id} ${index}`, kind, [arrive, until], { sortie: sortie.id, text: sortie.drone, describe }),
        );
    });
  }
  for (const gap of gaps)
    bars.add(
      gap.site,
      bar(gapId(gap), "gap", [gap.since, gap.until], { describe: () => `Gap, ${period(gap)}. ${GAPS[gap.cause]}` }),
    );
  return sites.map(({ id }) => ({ kind: "site", id, name: nameOf(id), bars: bars.of(id) }));
}
