// The views of a fleet, in the header's order. The first is shown unless the address names another.
//
// A view is drawn inside <main class="view ID">, and only while it is shown. It is given `fleet` (the id), `call` (a
// request under the fleet's route), `view` (the slot shown), `feed`, `stale`, `me` and `settings`.

import { Events } from "./events/events.js";
import { Board } from "./live/board.js";

export const VIEWS = [
  { id: "live", name: "Live", View: Board },
  { id: "events", name: "Events", View: Events },
];
