// A day's totals, its peak hours, and each approach's speeds and queues.

import { Figure } from "../summary.js";
import { html } from "../ui.js";
import { counted, duration, number, percent } from "../words.js";
import { quartersOf } from "./day.js";
import { APPROACHES, period, Volume } from "./local.js";

const HOUR_MS = 3_600_000;
const inKmH = (m_s) => number(m_s == null ? null : 3.6 * m_s);

export function Totals({ day }) {
  const { vehicles, watched_s, unassigned, heavy_share } = day.seen;
  if (vehicles == null) return null;
  const ended = quartersOf(day).filter((quarter) => !quarter.isRunning);
  const bases = ["counted", "estimated", "unknown"].flatMap((basis) => {
    const { length } = ended.filter((quarter) => quarter.total.basis === basis);
    return length ? [`${length} ${basis}`] : [];
  });
  return html`<dl class="totals">
    <${Figure} name="Counted" value=${number(vehicles)} unit=${vehicles === 1 ? "vehicle" : "vehicles"} note="in the time watched, with nothing added" />
    <${Figure} name="Watched" value=${duration(watched_s)} note=${bases.length ? `quarter-hours: ${bases.join(", ")}` : "no quarter-hour has ended"} />
    <${Figure} name="Unassigned" value=${number(unassigned)} unit="of ${counted(vehicles, "vehicle")}" note="their way in or out was not seen" />
    <${Figure} name="Heavy" value=${percent(heavy_share, 1)} note="trucks and buses" />
  </dl>`;
}

/** A table in a box that scrolls, also by keyboard. Each heading is a name, or a name and its unit. */
export function Table({ label, headings, rows }) {
  return html`<div class="sheet" tabindex="0" role="group" aria-label=${label}><table>
    <thead><tr>${headings.map((heading) => {
      const [name, unit] = [heading].flat();
      return html`<th scope="col">${name} <small>${unit}</small></th>`;
    })}</tr></thead>
    <tbody>${rows.map(([name, ...cells]) => html`<tr><th scope="row">${name}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody>
  </table></div>`;
}

export function Peaks({ day }) {
  const rows = day.peaks.map((peak) => [
    html`${peak.half === "morning" ? "Morning" : "Evening"} <small>${peak.basis}</small>`,
    period(peak.start, HOUR_MS, day.timezone),
    html`<${Volume} ...${peak} />`,
    number(peak.factor, 2),
    percent(peak.heavy_share, 1),
  ]);
  const headings = ["Peak", "Hour", ["Volume", "vehicles"], ["Factor", "PHF"], ["Heavy", "as seen"]];
  return html`<section class="card" aria-labelledby="peaks-title"><h3 id="peaks-title">Peak hours</h3>${
    rows.length
      ? html`<${Table} label="Peak hours" headings=${headings} rows=${rows} />
        <p class="key">The busiest counted hour before noon and after it, and a busier estimated one. The factor is the
          hour's volume over four times its busiest quarter-hour's.</p>`
      : html`<p class="empty">None. A peak needs four quarter-hours in a row with volumes.</p>`
  }</section>`;
}

export function Approaches({ day }) {
  const road = (approach) => day.site.legs?.[day.legs.findIndex((leg) => leg.approach === approach)]?.name;
  const rows = day.seen.approaches.map((each) => [
    html`${APPROACHES[each.approach]} <small>${road(each.approach)}</small>`,
    number(each.vehicles),
    inKmH(each.mean_speed_m_s),
    inKmH(each.speed_85_m_s),
    html`${number(each.longest_queue_vehicles)} <small>${each.longest_queue_m > 0 && `${number(each.longest_queue_m)} m`}</small>`,
  ]);
  const headings = [
    "Approach",
    ["Counted", "vehicles"],
    ["Mean speed", "km/h"],
    ["85th percentile", "km/h"],
    ["Longest queue", "vehicles"],
  ];
  return html`<section class="card" aria-labelledby="speeds-title"><h3 id="speeds-title">Speeds and queues</h3>${
    rows.length
      ? html`<${Table} label="Speeds and queues" headings=${headings} rows=${rows} />
        <p class="key">Measured only while the site was watched. A speed is taken 40 to 20 m before the junction, with any wait there.</p>`
      : html`<p class="empty">None was measured.</p>`
  }</section>`;
}
