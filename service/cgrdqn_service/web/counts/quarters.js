// A day's quarter-hours, as a chart and as a table.

import { html, useEffect, useMemo, useRef, useSize, useState } from "../ui.js";
import { counted, duration, number } from "../words.js";
import { quartersOf, streamsOf } from "./day.js";
import { Table } from "./figures.js";
import { clockAt, period, QUARTER_MS, quarterStarts, Volume } from "./local.js";

const LEFT = 44,
  RIGHT = 18,
  TOP = 22,
  BASE = 190,
  STRIP = 8,
  LEAST_WIDTH = 760; // On a phone the chart scrolls, so that its bars can be told apart.
const KEYS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -4, PageUp: 4, Home: -200, End: 200 };

export function Quarters({ day }) {
  const [code, setCode] = useState("");
  const [quarters, streams] = useMemo(() => [quartersOf(day), streamsOf(day)], [day]);
  if (quarters.every((quarter) => quarter.total.basis === "unknown" && !quarter.bin)) return null;
  const stream = [...streams.approaches, ...streams.movements].find((each) => each.code === code) ?? streams.total;
  const options = (list) => list.map((each) => html`<option value=${each.code}>${each.name} (${each.code})</option>`);
  return html`<section class="card quarters" aria-labelledby="quarters-title">
    <div class="heading"><h3 id="quarters-title">Vehicles each quarter-hour</h3>
      <select aria-label="Traffic shown" value=${stream.code} onChange=${({ target }) => setCode(target.value)}>
        <option value="">${streams.total.name}</option>
        <optgroup label="An approach">${options(streams.approaches)}</optgroup>
        <optgroup label="A movement">${options(streams.movements)}</optgroup>
      </select></div>
    <${Bars} ...${{ day, quarters, stream }} />
    <ul class="legend">${Object.entries({
      counted: "Counted",
      estimated: "Estimated, with its 90 % interval",
      unknown: "Unknown, which is not zero",
      watched: "Time watched",
    }).map(
      ([kind, name]) =>
        html`<li><svg width="14" height="14" aria-hidden="true"><rect class=${kind} width="14" height="14" /></svg>${name}</li>`,
    )}</ul>
    <${Listing} ...${{ day, quarters, streams }} />
  </section>`;
}

function Bars({ day, quarters, stream }) {
  const box = useRef();
  const width = Math.max(useSize(box).width, LEAST_WIDTH);
  const [picked, setPicked] = useState({});
  const starts = useMemo(() => quarterStarts(day.since, day.timezone), [day.since]);
  const latest = quarters.findLastIndex((quarter) => quarter.bin);
  const at = picked.of === day.asked ? picked.at : latest < 0 ? quarters.length - 1 : latest;
  const pick = (index) => setPicked({ of: day.asked, at: Math.max(0, Math.min(quarters.length - 1, index)) });

  const step = (width - LEFT - RIGHT) / starts.length;
  const ticks = scale(quarters.map((each) => stream.volume(each).high ?? stream.seen(each)));
  const x = (index) => LEFT + index * step,
    y = (vehicles) => BASE - ((BASE - TOP) * vehicles) / ticks.at(-1);
  const bars = useMemo(
    () => quarters.map((quarter, index) => html`<${Bar} ...${{ quarter, stream, step, y }} left=${x(index)} />`),
    [quarters, stream, step],
  );
  const hours = starts.map((ms) => clockAt(ms, day.timezone)),
    isLabelled = (clock) => clock.endsWith(":00") && clock.slice(0, 2) % 2 === 0;
  const point = (event) =>
    pick(Math.floor((event.clientX - box.current.firstChild.getBoundingClientRect().left - LEFT) / step));
  const reveal = (index) => box.current.scrollTo({ left: x(index) - box.current.clientWidth / 2 });
  useEffect(() => void reveal(at), [day.asked]);
  function press(event) {
    if (!(event.key in KEYS)) return;
    event.preventDefault();
    pick(at + KEYS[event.key]);
    reveal(at + KEYS[event.key]);
  }
  const words = describe(quarters[at], stream, day.timezone);
  return html`<div class="plot"><div class="bars" ref=${box} tabindex="0" role="slider" aria-label="Quarter-hour" aria-valuemin="0"
      aria-valuemax=${quarters.length - 1} aria-valuenow=${at} aria-valuetext=${words.join(": ")}
      onKeyDown=${press} onPointerMove=${point} onPointerDown=${point}>
    <svg width=${width} height=${BASE + STRIP + 24} aria-hidden="true">
      <pattern id="hatched" width="4" height="4" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="1.4" height="4" /></pattern>
      <pattern id="dotted" width="4" height="4" patternUnits="userSpaceOnUse"><circle cx="2" cy="2" r="0.8" /></pattern>
      <rect class="picked" x=${x(at)} y=${TOP} width=${step} height=${BASE + STRIP + 3 - TOP} />
      ${ticks.map((tick) => html`<path class="rule" d="M${LEFT},${y(tick)} H${x(starts.length)}" />`)}
      ${hours.map((clock, index) => isLabelled(clock) && html`<text x=${x(index)} y=${BASE + STRIP + 19} text-anchor="middle">${clock}</text>`)}
      ${bars}
    </svg></div>
    <svg class="scale" width=${LEFT - 2} height=${BASE + STRIP + 4} aria-hidden="true">
      ${ticks.map((tick) => html`<text x=${LEFT - 6} y=${y(tick) + 4} text-anchor="end">${number(tick)}</text>`)}
    </svg></div>
    <p class="reading"><b>${words[0]}</b>: ${words[1]}</p>`;
}

/** An estimate's solid foot is what was counted in the seconds watched. */
function Bar({ quarter, stream, left, step, y }) {
  const { basis, vehicles, low, high } = stream.volume(quarter);
  const gap = Math.min(1, step / 8),
    middle = left + step / 2;
  const block = (kind, top, bottom = BASE) =>
    html`<rect class=${kind} x=${left + gap} y=${top} width=${step - 2 * gap} height=${bottom - top} />`;
  return html`<g data-basis=${basis}>
    ${basis === "unknown" && block("unknown", BASE - 24)}
    ${basis === "estimated" && block("estimated", y(vehicles))}
    ${quarter.bin && block("counted", Math.min(y(stream.seen(quarter)), BASE - 1))}
    ${basis === "estimated" && html`<path class="interval" d="M${middle},${y(low)} V${y(high)} m${-step / 4},0 h${step / 2}" />`}
    ${quarter.watched_s > 0 && block("watched", BASE + 3, BASE + 3 + Math.max(1, (STRIP * quarter.watched_s * 1000) / QUARTER_MS))}
    ${quarter.isRunning && html`<g class="running"><path d="M${middle},${TOP - 1} l-4,-6 h8z" /><text x=${middle} y=${TOP - 11} text-anchor="middle">Now</text></g>`}
  </g>`;
}

/** Returns round numbers from 0 to at least the largest value. */
function scale(values) {
  const most = Math.max(4, ...values),
    power = 10 ** Math.floor(Math.log10(most / 4));
  const gap = [1, 2, 5, 10].find((each) => 5 * each * power >= most) * power;
  return Array.from({ length: Math.ceil(most / gap) + 1 }, (_, index) => index * gap);
}

/** Returns a quarter-hour's time, and what is known of it, in words. */
function describe(quarter, stream, zone) {
  const { basis, vehicles, low, high } = stream.volume(quarter);
  const seen = quarter.bin
    ? `${counted(stream.seen(quarter), "vehicle")} counted in ${duration(quarter.watched_s)} watched`
    : "not watched";
  const unassigned =
    !stream.code && quarter.bin?.unassigned ? `, ${number(quarter.bin.unassigned)} of them unassigned` : "";
  const whole = {
    counted: "",
    estimated: `. Estimated for the whole quarter-hour: ${number(vehicles)}, with a 90 % interval of ${number(low)} to ${number(high)}`,
    unknown: ". Its volume is unknown",
  }[basis];
  return [
    period(quarter.start, QUARTER_MS, zone) + (quarter.isRunning ? ", running" : ""),
    `${seen}${unassigned}${whole}.`,
  ];
}

function Listing({ day, quarters, streams }) {
  const [by, setBy] = useState();
  const columns = by && [...streams[by], streams.total];
  const row = (quarter) => [
    html`${period(quarter.start, QUARTER_MS, day.timezone)} <small>${quarter.isRunning && "running"}</small>`,
    number(quarter.watched_s),
    ...columns.map((stream) => html`<${Volume} ...${stream.volume(quarter)} />`),
    number(quarter.bin?.unassigned),
  ];
  return html`<div class="actions">${Object.entries({ approaches: "approach", movements: "movement" }).map(
    ([each, name]) =>
      html`<button aria-pressed=${String(by === each)} onClick=${() => setBy(by === each ? null : each)}>Table by ${name}</button>`,
  )}</div>
    ${
      by &&
      html`<${Table} label="Quarter-hours" rows=${quarters.filter((each) => each.bin || each.total.basis !== "unknown").map(row)}
        headings=${["Quarter-hour", ["Watched", "of 900 s"], ...columns.map(({ code }) => [code || "Total", "vehicles"]), ["Unassigned", "vehicles"]]} />
        <p class="key">≈ marks an estimate, with its 90 % interval, and ? is unknown. Unwatched quarter-hours with no estimate are left out.</p>`
    }`;
}
