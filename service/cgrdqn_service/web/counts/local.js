// Days and quarter-hours in the fleet's time zone, and the words for counted figures.

import { html } from "../ui.js";
import { DAY_MS, number } from "../words.js";

export const QUARTER_MS = 900_000;
export const FIRST_DAY = "1971-01-01";

const formats = new Map();
function parts(ms, timeZone) {
  if (!formats.has(timeZone))
    formats.set(timeZone, new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" }));
  return formats.get(timeZone).format(ms).split(" ");
}

/** Returns the day as 2026-03-02. */
export const dayAt = (ms, zone) => parts(ms, zone)[0];
/** Returns the time of day as 07:45. */
export const clockAt = (ms, zone) => parts(ms, zone)[1];
export const daysOn = (day, days) => new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
export const isDay = (text) => /^\d{4}-\d\d-\d\d$/.test(text) && Date.parse(text) > 0 && daysOn(text, 0) === text;
export const dayName = (day) => new Date(day).toLocaleDateString("en-GB", { dateStyle: "full", timeZone: "UTC" });

/** Returns the start of each quarter-hour of the day that begins then. When the clocks change, there are not 96. */
export function quarterStarts(since, zone) {
  const first = Date.parse(since),
    day = dayAt(first, zone);
  return Array.from({ length: 104 }, (_, at) => first + at * QUARTER_MS).filter((ms) => dayAt(ms, zone) === day);
}

/** Returns a period as "07:00 to 07:15", with its UTC offset if the clocks show its start twice. */
export function period(start, length_ms, zone) {
  const ms = Date.parse(start),
    from = clockAt(ms, zone);
  const isRepeated = [-4, -2, 2, 4].some((quarters) => clockAt(ms + quarters * QUARTER_MS, zone) === from);
  return `${from} to ${clockAt(ms + length_ms, zone)}${isRepeated ? ` (UTC${start.slice(19).replace("Z", "")})` : ""}`;
}

export const APPROACHES = {
  NB: "Northbound",
  SB: "Southbound",
  EB: "Eastbound",
  WB: "Westbound",
  NE: "North-eastbound",
  NW: "North-westbound",
  SE: "South-eastbound",
  SW: "South-westbound",
};

/** A number of vehicles. An estimate is marked ≈, in italics, with its interval. */
export function Volume({ basis, vehicles, low, high }) {
  if (vehicles == null) return html`<abbr title="Unknown">?</abbr>`;
  if (basis === "counted") return number(vehicles);
  return html`<i>≈${number(vehicles)}</i> <small>${number(low)}–${number(high)}</small>`;
}
