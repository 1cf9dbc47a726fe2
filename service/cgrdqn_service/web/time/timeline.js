// The timeline: one row for each drone, one column for each slot, and the controls that go back through history.

import { html, useColours, useEffect, useRef, useSize, useState } from "../ui.js";
import { time } from "../words.js";

const ROW = 14,
  LEAST_LABELS = 76,
  LETTER = 6.5,
  LEAST_STEP = 8,
  AXIS = 18,
  MOST_ROWS = 14;

export function Timeline({ view, history, slot, live, selected, onScrub, onSelect }) {
  const box = useRef(),
    canvas = useRef();
  const { width, height } = useSize(box),
    colours = useColours();
  const [top, setTop] = useState(0);
  const now = view.clock.slot,
    drones = view.drones.map((drone) => drone.id);
  const chosen = selected?.kind === "drone" ? drones.indexOf(selected.id) : -1;
  const longest = drones.reduce((most, id) => Math.max(most, id.length), 0);
  const labels = Math.max(LEAST_LABELS, Math.min(width / 3, LETTER * longest + 6));
  const slots = fitting(history.slots, slot, (width - labels) / LEAST_STEP);
  const goTo = (target) => onScrub(target >= now ? null : Math.max(view.oldest_slot, target));

  useEffect(() => {
    if (width) draw(canvas.current, { width, height, top, drones, chosen, labels, slots, slot, colours });
  }, [width, height, top, view, history.version, slot, chosen, colours]);
  useEffect(() => {
    const y = chosen * ROW;
    if (chosen >= 0 && (y < top || y > top + height - AXIS - ROW)) box.current.scrollTop = y - height / 3;
  }, [chosen]);

  function point(event) {
    if (event.type === "pointermove" && (event.pointerType !== "mouse" || !event.buttons)) return;
    const column = slots[Math.floor(((event.offsetX - labels) / (width - labels)) * slots.length)];
    const id = event.offsetY > AXIS && drones[Math.floor((event.offsetY - AXIS + top) / ROW)];
    if (column) goTo(column.slot);
    if (id && event.type === "click") onSelect({ kind: "drone", id });
  }

  const shown = time(Date.parse(view.starts_at) + (slot - view.slot) * view.slot_ms);
  return html`<section class="card timeline" aria-labelledby="timeline-title">
    <header>
      <h2 id="timeline-title">Timeline</h2>
      <div class="scrub">
        <button aria-label="One slot back" onClick=${() => goTo(slot - 1)}>‹</button>
        <input type="range" aria-label="Time shown" aria-valuetext=${live ? "Live" : shown}
          min="0" max=${now - view.oldest_slot} value=${slot - view.oldest_slot}
          onInput=${(event) => goTo(view.oldest_slot + Number(event.target.value))} />
        <button aria-label="One slot on" onClick=${() => goTo(slot + 1)}>›</button>
        <time>${shown}</time>
        <button class=${live ? "" : "primary"} onClick=${() => onScrub(live ? slot : null)}>
          ${live ? "Freeze" : "Go live"}
        </button>
      </div>
    </header>
    <div class="rows" ref=${box} tabindex="0" role="img" onScroll=${(event) => setTop(event.target.scrollTop)}
      aria-label="Each drone's level in each slot. The slider picks a slot, and the list of drones gives its levels as text."
      style=${{ height: `${AXIS + ROW * Math.max(2, Math.min(drones.length, MOST_ROWS))}px` }}>
      <div style=${{ minHeight: `${AXIS + ROW * drones.length}px` }}>
        <canvas ref=${canvas} onClick=${point} onPointerMove=${point} style=${{ width: `${width}px`, height: `${height}px` }} />
      </div>
    </div>
    ${history.error && html`<p class="notice bad">The timeline and charts are not up to date: ${history.error.message}.</p>`}
    <p class="key">Bar height is the level. <b>/</b> silent, <b class="astray">×</b> not as commanded, <b>▒</b> no schedule.
      ${drones.length > MOST_ROWS && ` Scroll for all ${drones.length} drones.`}</p>
  </section>`;
}

/** Returns the slots that there is room for: the latest or, a page at a time, those that hold `slot`. */
function fitting(slots, slot, room) {
  const count = Math.min(slots.length, Math.max(1, Math.floor(room)));
  const pages = Math.max(0, Math.floor((slots.at(-1).slot - slot) / count));
  const first = Math.max(0, slots.length - (pages + 1) * count);
  return slots.slice(first, first + count);
}

/** Draws only the rows in sight, so that a large fleet is as quick to draw as a small one. */
function draw(canvas, { width, height, top, drones, chosen, labels, slots, slot, colours }) {
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d"),
    step = (width - labels) / slots.length,
    letters = Math.floor(labels / LETTER);
  const fill = (fillStyle, ...rectangle) => Object.assign(pen, { fillStyle }).fillRect(...rectangle);
  const write = (fillStyle, ...text) => Object.assign(pen, { fillStyle }).fillText(...text);
  const stroke = (strokeStyle, path) => Object.assign(pen, { strokeStyle }).stroke(new Path2D(path));
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle", lineWidth: 1.5 });

  for (let row = Math.floor(top / ROW); row < Math.min(drones.length, (top + height) / ROW); row++) {
    const y = AXIS + row * ROW - top,
      id = drones[row];
    if (row === chosen) fill(colours.wash, 0, y, width, ROW);
    fill(colours.line, labels, y + ROW - 1, width, 0.5);
    write(
      row === chosen ? colours.ink : colours.faint,
      id.length > letters ? `…${id.slice(1 - letters)}` : id,
      2,
      y + ROW / 2,
      labels - 6,
    );
    slots.forEach(({ column, missed }, index) => {
      const x = labels + index * step,
        place = column?.rows.get(id);
      const commanded = column?.commanded[place],
        reported = column?.reported[place],
        level = Number(commanded) || 0;
      if (missed) for (const dy of [2, 6, 10]) fill(colours.faint, x + (dy % 3) * step * 0.3, y + dy, 1, 1);
      if (level) fill(colours[["on-1", "on-2", "on"][level - 1]], x, y + ROW - 1 - 4 * level, step - 1, 4 * level);
      if (commanded === "s") stroke(colours.faint, `M${x + 1} ${y + ROW - 3}l${step - 2} -8`);
      if (/\d/.test(reported) && Number(reported) !== level) {
        fill(colours.surface, x, y + 1, step - 1, ROW - 2);
        stroke(colours.far, `M${x + 1} ${y + 3}l${step - 3} 8m0 -8l${3 - step} 8`);
      }
    });
  }

  fill(colours.surface, 0, 0, width, AXIS);
  const every = 5 * Math.ceil(110 / (5 * step));
  slots.forEach((each, index) => {
    const x = labels + index * step;
    if (each.slot % every === 0 && x < width - 50) {
      fill(colours.line, x, 2, 1, height);
      write(colours.faint, new Date(each.seconds * 1000).toLocaleTimeString("en-GB"), x + 4, AXIS / 2);
    }
    if (each.slot === slot) stroke(colours.ink, `M${x - 0.5} ${AXIS - 2}h${step - 1}V${height - 1}h${1 - step}z`);
  });
}
