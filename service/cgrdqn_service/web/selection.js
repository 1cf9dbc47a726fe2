// What is selected on the map and shown in the panel. It is kept in the address.

import { amend, useAddress } from "./address.js";
import { useMemo } from "./ui.js";

const NOTHING = { sortie: null, drone: null, dock: null, site: null };

/** Selects a `{kind, id}`, or nothing. */
export const onSelect = (thing) => amend({ ...NOTHING, ...(thing && { [thing.kind]: thing.id }) });

/** Returns the `{kind, id}` that is selected, if it is of one of these kinds. */
export function useSelected(kinds = Object.keys(NOTHING)) {
  const address = useAddress(),
    kind = kinds.find((each) => address[each]);
  return useMemo(() => kind && { kind, id: address[kind] }, [kind, address[kind]]);
}
