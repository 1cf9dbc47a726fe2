// Keeps a list still while it is pointed at, or has the keyboard, so that a click lands on what was seen.

import { useRef, useState } from "../ui.js";

/**
 * Returns the items to draw, and the props for the element that holds them. While it is held, an item keeps its place
 * and its `fixed` fields, one that has left stays and is marked `gone`, and new ones go last. Items have an `id`.
 */
export function useStill(items, fixed = []) {
  const ref = useRef(),
    drawn = useRef(items);
  const [isPointedAt, setPointedAt] = useState(false);
  if (isPointedAt || ref.current?.querySelector(":focus-visible")) {
    const fresh = new Map(items.map((item) => [item.id, item]));
    const kept = drawn.current.map((old) => {
      const now = fresh.get(old.id);
      fresh.delete(old.id);
      return now ? { ...now, ...Object.fromEntries(fixed.map((name) => [name, old[name]])) } : { ...old, gone: true };
    });
    drawn.current = [...kept, ...fresh.values()];
  } else drawn.current = items;
  return [drawn.current, { ref, onPointerEnter: () => setPointedAt(true), onPointerLeave: () => setPointedAt(false) }];
}
