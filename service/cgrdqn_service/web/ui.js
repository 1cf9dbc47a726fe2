// Preact, and the hooks that several parts share. Preact sets users' text as text, never as markup.

import { useEffect, useLayoutEffect, useState } from "./vendor/preact/standalone.module.js";

export * from "./vendor/preact/standalone.module.js";

export function useSize(ref) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    const observer = new ResizeObserver(() => setSize({ width: element.clientWidth, height: element.clientHeight }));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return size;
}

const NAMES = ["ink", "faint", "line", "wash", "on", "on-2", "on-1", "near", "far", "surface"];

/** The style sheet's colours, for what is drawn on a canvas. They follow the light or dark theme. */
export function useColours() {
  const read = () => {
    const style = getComputedStyle(document.documentElement);
    return Object.fromEntries(NAMES.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
  };
  const [colours, setColours] = useState(read);
  useEffect(() => {
    const theme = matchMedia("(prefers-color-scheme: dark)");
    theme.onchange = () => setColours(read());
    return () => (theme.onchange = null);
  }, []);
  return colours;
}
