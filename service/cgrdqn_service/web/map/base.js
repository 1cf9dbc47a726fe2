// The ground that every map stands on: a scale, and tiles if the service names any.

import { useLayoutEffect, useRef, useSize } from "../ui.js";

/** Returns a ref for the map's element, its size, and a ref to what `draw(map)` makes of the map once that is there. */
export function useMap(settings, options, draw) {
  const box = useRef(),
    drawing = useRef();
  useLayoutEffect(() => {
    const map = baseMap(box.current, settings, options);
    drawing.current = draw(map);
    return () => map.remove();
  }, []);
  return { box, size: useSize(box), drawing };
}

function baseMap(box, { map_tiles, map_credit }, options) {
  const map = L.map(box, { zoomSnap: 0.25, maxZoom: 21, attributionControl: false, ...options }).setView([0, 0], 2);
  L.control.scale({ imperial: false }).addTo(map);
  if (map_tiles) {
    L.tileLayer(map_tiles, { maxNativeZoom: 19, maxZoom: 21 }).addTo(map);
    const credit = Object.assign(document.createElement("span"), { textContent: map_credit });
    L.control.attribution({ prefix: credit.outerHTML }).addTo(map);
  }
  return map;
}
