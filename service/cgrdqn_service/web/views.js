// The views of a fleet, in the header's order. The first is shown unless the address names another.
//
// A view is drawn inside <main class="view ID">, and only while it is shown. It is given `fleet` (the id), `call` (a
// request under the fleet's route), `view` (the slot shown), `feed`, `stale`, `me` and `settings`.

import { Counts } from "./counts/counts.js";
import { Events } from "./events/events.js";
import { Board } from "./live/board.js";
import { Sorties } from "./sorties/sorties.js";

export const VIEWS = [
  { id: "live", name: "Live", View: Board },
  { id: "counts", name: "Counts", View: Counts },
  { id: "sorties", name: "Sorties", View: Sorties },
  { id: "events", name: "Events", View: Events },
];
