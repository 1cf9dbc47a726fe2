// A site's traffic in its panel: the vehicles present, the flow, and the forecast.

import { link, useAddress } from "../address.js";
import { usePolled } from "../api.js";
import { Chart } from "../time/charts.js";
import { html } from "../ui.js";
import { age, counted, number, sentence, time } from "../words.js";
import { Facts, usePast } from "./details.js";

const QUARTER_MS = 900_000;

const minute = (moment) => time(moment).slice(0, -3);
const quarter = (start, later = 0) => {
  const from = Date.parse(start) + later * QUARTER_MS;
  return `${minute(from)} to ${minute(from + QUARTER_MS).slice(-5)}`;
};
const hourly = (vph) => (vph == null ? "unknown" : `${number(vph)} vehicles an hour`);

export function Traffic({ site, view, call, history, slot, live }) {
  const past = usePast(call, `/sites/${encodeURIComponent(site.id)}/traffic`, "figures", history, slot);
  const { value } = usePolled(
    () => call("GET", "/traffic", { query: { site: site.id } }),
    [],
    () => 10000,
  );
  const { fleet } = useAddress();
  const now = live && value?.sites[0];
  // The chart's key gives no number: its history is fetched apart from the figure above, so the two could differ.
  return html`<h3>Traffic</h3>
    <a class="onward" href=${link({ fleet, view: "counts", site: site.id })}>Turning counts and reports</a>
    <${Facts} facts=${{ "Vehicles present": present(site.traffic, view), ...(now && flowFacts(now)) }} />
    ${now && value.flows_unavailable && html`<p class="notice bad">Flows are not known. ${sentence(value.flows_unavailable)}</p>`}
    ${
      now &&
      html`<h3>Forecast flow</h3>
      <${Facts} facts=${Object.fromEntries(now.forecast_vph.map((vph, later) => [quarter(value.forecast_from, later), hourly(vph)]))} />`
    }
    <${Chart} ...${past.axis} title="Vehicles present, estimated" keyless series=${[["main", "", past.values((figure) => figure.vehicles)]]} />`;
}

function present(figure, view) {
  if (!figure) return "unknown: not seen";
  const before = age(Date.parse(view.starts_at) - Date.parse(figure.time));
  return [
    `${number(figure.vehicles, 1)} vehicles`,
    `estimated ${before} before; 90\u00a0% interval ${number(figure.low)} to ${number(figure.high)}`,
  ];
}

function flowFacts({ flow, running }) {
  const basis = {
    counted: "counted",
    estimated: `estimated, ${flow.watched_s ? age(1000 * flow.watched_s) : "not"} watched; 90\u00a0% interval ${number(flow.low_vph)} to ${number(flow.high_vph)}`,
  }[flow.basis];
  return {
    [`Flow, ${quarter(flow.start)}`]: basis ? [hourly(flow.flow_vph), basis] : "unknown: not counted",
    ...(running.watched_s > 0 && {
      [`Counted since ${minute(running.start)}`]: [
        counted(running.counted, "vehicle"),
        `in ${age(1000 * running.watched_s)} watched`,
      ],
    }),
  };
}
