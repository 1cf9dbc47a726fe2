// Line charts over the timeline's slots. A series is told apart by its dashes as well as its colour.

import { html, useColours, useEffect, useRef, useSize } from "../ui.js";
import { number, tenths } from "../words.js";

const DASHES = { main: [], second: [2, 3], plan: [4, 2], limit: [7, 4] };
const HEIGHT = 104;
const floored = (share) => (share == null ? null : tenths(share));
const hundred = (share) => (share == null ? null : 100 * share);

export function FleetCharts({ view, history, slot }) {
  const { slots, version } = history;
  const of = (read) => slots.map(({ column }) => (column ? read(column) : null));
  const shared = {
    version,
    times: slots.map((each) => each.seconds),
    marked: slots.findIndex((each) => each.slot === slot),
  };
  // The timeline has no threshold for each slot, so that of the slot shown is drawn across all of them.
  const threshold = slots.map(() => hundred(view.limits.min_accuracy));
  return html`<section class="charts" aria-label="Charts">
    <${Chart} ...${shared} title="Accuracy, %" most=${100} floating digits=${1} series=${[
      ["main", "Achieved", of((column) => floored(column.achieved_accuracy))],
      ["second", "Worst", of((column) => floored(column.achieved_min_site_accuracy))],
      ["plan", "Planned", of((column) => tenths(column.accuracy))],
      ["limit", "Needed", threshold],
    ]} />
    <${Chart} ...${shared} title="Sensing power, W" series=${[
      ["main", "Commanded", of((column) => column.power_w)],
      ["limit", "Cap", of((column) => column.max_power_w)],
    ]} />
    <${Chart} ...${shared} title="Vehicles present, estimated" digits=${1} series=${[
      ["main", "Mean of the sites seen", of((column) => column.vehicles)],
    ]} />
    <${Chart} ...${shared} title="Processing load, %" most=${100} series=${[
      ["main", "Mean", of((column) => hundred(column.mean_load))],
      ["second", "Highest", of((column) => hundred(column.max_load))],
    ]} />
  </section>`;
}

/** Each of `series` is a style, a label and its values. The key shows the last value known at `marked`. */
export function Chart({ title, times, series, marked, version, most, floating, keyless, digits = 0 }) {
  const box = useRef(),
    plot = useRef(),
    mark = useRef();
  const { width } = useSize(box),
    colours = useColours();
  mark.current = times[marked];

  useEffect(() => {
    if (!width) return;
    const axis = { stroke: colours.faint, font: "11px system-ui, sans-serif", ticks: { show: false }, gap: 4 };
    const ink = { main: colours.on, second: colours.near, plan: colours.faint, limit: colours.ink };
    const clock = (_, ticks) => ticks.map((s) => new Date(s * 1000).toLocaleTimeString("en-GB").replace(/:00$/, ""));
    plot.current = new uPlot(
      {
        width,
        height: HEIGHT,
        padding: [6, 6, 0, 0],
        legend: { show: false },
        cursor: { show: false },
        scales: {
          y: {
            range: (_, low, high) => [
              floating ? Math.max(0, 10 * Math.floor(low / 10 - 0.2)) : 0,
              most ?? (1.15 * high || 1),
            ],
          },
        },
        axes: [
          { ...axis, size: 20, space: 70, grid: { show: false }, values: clock },
          { ...axis, size: 40, space: 22, grid: { stroke: colours.line, width: 1 } },
        ],
        series: [
          {},
          ...series.map(([style]) => ({
            stroke: ink[style],
            width: style === "main" ? 2 : 1.25,
            dash: DASHES[style].map((length) => length * devicePixelRatio),
            points: { show: false, size: 3, filter: lonePoints },
          })),
        ],
        hooks: { drawAxes: [(chart) => drawMark(chart, mark.current, colours.faint)] },
      },
      [],
      box.current,
    );
    return () => plot.current.destroy();
  }, [width, colours]);
  useEffect(() => plot.current?.setData([times, ...series.map((each) => each[2])]), [version, marked, width, colours]);

  return html`<figure class="card chart">
    <figcaption><h3>${title}</h3>
      <ul hidden=${keyless}>${
        keyless ||
        series.map(
          ([style, label, values]) =>
            html`<li><i class="dash ${style}" />${label} <b>${number(values[marked] ?? values[marked - 1] ?? values[marked - 2], digits)}</b></li>`,
        )
      }</ul>
    </figcaption>
    <div ref=${box} style=${{ height: `${HEIGHT}px` }} aria-hidden="true"></div>
  </figure>`;
}

/** Returns the indices of values between two gaps. They make no line, so each gets a dot. */
function lonePoints(chart, series) {
  const values = chart.data[series];
  return [...values.keys()].filter(
    (index) => values[index] != null && values[index - 1] == null && values[index + 1] == null,
  );
}

function drawMark(chart, seconds, colour) {
  if (seconds == null || !chart.data[0]?.length) return;
  chart.ctx.fillStyle = colour;
  chart.ctx.fillRect(chart.valToPos(seconds, "x", true), chart.bbox.top, devicePixelRatio, chart.bbox.height);
}
