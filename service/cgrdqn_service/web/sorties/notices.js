// What keeps a docked fleet's drones down. The Live view shows these too.

import { link } from "../address.js";
import { html } from "../ui.js";
import { counted, time } from "../words.js";
import { grounding, isDoubtful } from "./wind.js";
import { keepsDown, minute } from "./words.js";

const SOON_MS = 15 * 60_000;

/** With `fleet`, each notice links to that fleet's Sorties view. */
export function FlightNotices({ board, error, fleet }) {
  const notice = (kind, text) => html`<p class="notice ${kind}">${text}
    ${fleet && html` <a href=${link({ fleet, view: "sorties" })}>Open Sorties</a>`}</p>`;
  if (error)
    return notice(
      "bad",
      `The sorties ${board ? `are as they stood at ${time(board.time)}` : "are not shown"}: ${error.message}.`,
    );
  if (!board) return null;

  const { wind, unreleased, first_unreleased_at: first, simulated } = board;
  const bars = board.directives.filter((each) => keepsDown(each) && !each.scope.drone && !each.scope.dock);
  const bar = bars.find(({ kind }) => kind === "ground") ?? bars[0];
  const ends = bars.map(({ expires_at }) => Date.parse(expires_at)); // Not a number for one with no end.
  const until = ends.some(Number.isNaN) ? "until that is undone" : `until ${time(Math.max(...ends))}`;
  const weather = grounding(wind);
  const effect = simulated ? "Simulated drones fly anyway." : "Nothing launches, unless a release assumes calm.";
  return html`${bar && notice("warn", `The fleet is ${bar.kind === "hold" ? "held" : "grounded"} by ${bar.author}. Nothing launches ${until}.`)}
    ${
      weather
        ? notice("bad", `${weather}. Drones are called home, and nothing launches.`)
        : isDoubtful(wind) && notice("warn", `The wind is ${wind.stale ? "out of date" : "unknown"}. ${effect}`)
    }
    ${
      unreleased > 0 &&
      notice(
        Date.parse(first) - Date.parse(board.time) < SOON_MS ? "warn" : "",
        `${counted(unreleased, "sortie")} ${unreleased > 1 ? "await" : "awaits"} release. The next is due at ${minute(first)}.`,
      )
    }`;
}
