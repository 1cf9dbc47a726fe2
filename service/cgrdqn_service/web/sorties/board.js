// Asking the service for a docked fleet's sorties.

import { usePolled } from "../api.js";

/** Polls the board as `usePolled` does, and less often for a large fleet. A fleet without docks asks nothing. */
export const useBoard = (call, view, query) =>
  usePolled(
    async () => (view.has_docks ? call("GET", "/sorties", { query }) : null),
    [view.has_docks],
    (board) => (board?.drones.length > 50 ? 5000 : 2000),
  );
