// What is shown is kept in the address, as in `#fleet=demo&view=counts&site=market`, so that it survives a reload.

import { useEffect, useState } from "./ui.js";

// Browsers refuse a page that rewrites its address at each step of a drag, so only so many writes go at once.
const BURST = 12,
  WRITE_EVERY_MS = 350;

const read = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const listeners = new Set();
let address = read(),
  seenHash = location.hash,
  restedAt = 0,
  resting;

function show(next) {
  address = next;
  for (const listener of listeners) listener(address);
}
addEventListener("hashchange", () => {
  seenHash = location.hash;
  show(read());
});

/** Returns the `href` of an address that has just these parts. */
export const link = (parts) => `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value != null))}`;

/** Changes some parts of the address, without a new entry in the browser's history. Null removes a part. */
export function amend(parts) {
  show(
    Object.fromEntries(Object.entries({ ...address, ...parts }).flatMap(([k, v]) => (v == null ? [] : [[k, `${v}`]]))),
  );
  if (!resting) write();
}

function write() {
  resting = null;
  // A link that has just been followed, and whose event is still to come, must not be written over.
  if (location.hash !== seenHash || link(address) === link(read())) return;
  history.replaceState(null, "", link(address));
  seenHash = location.hash;
  const now = performance.now();
  restedAt = Math.max(restedAt, now) + WRITE_EVERY_MS;
  if (restedAt - now > BURST * WRITE_EVERY_MS) resting = setTimeout(write, WRITE_EVERY_MS);
}

/** Returns the address's parts, each a string, and draws the component again when they change. */
export function useAddress() {
  const [, redraw] = useState(address);
  useEffect(() => {
    listeners.add(redraw);
    redraw(address);
    return () => listeners.delete(redraw);
  }, []);
  return address;
}
