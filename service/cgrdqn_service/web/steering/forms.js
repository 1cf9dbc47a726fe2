// The forms that set and end overrides.

import { ask } from "../forms/dialog.js";
import { LIFE, REASON } from "../forms/fields.js";
import { html } from "../ui.js";
import { sentence, siteName, time } from "../words.js";

const WITHIN = "It takes hold within two slots.";
const BLANK = "Fill in only what should change.";
const LEVEL = {
  name: "level",
  label: "Level",
  initial: 3,
  choices: { "1: least power": 1, "2: in between": 2, "3: best view": 3 },
};

/** Opens a form whose `change` turns its own fields' values into an override's. */
function askOverride(call, { title, fields = [], change, action = "Set override", ...rest }) {
  const post =
    (route) =>
    ({ reason, expires_in_s, ...own }, id) =>
      call("POST", route, { body: { change: change(own), reason, expires_in_s, id } });
  ask({
    title,
    action,
    fields: [...fields, REASON, LIFE],
    preview: async (values, id) => (await post("/overrides/preview")(values, id)).warnings,
    send: post("/overrides"),
    isDone: (view, ids) => view.overrides.some((override) => ids.includes(override.id)),
    done: `${title}: set. ${WITHIN}`,
    ...rest,
  });
}

const needsOne = (fields) => (values) => !fields.some(({ name }) => name in values) && `Nothing would change. ${BLANK}`;

export const forceOn = (call, drone) =>
  askOverride(call, {
    title: `Force ${drone} on`,
    fields: [LEVEL],
    change: ({ level }) => ({ kind: "drone", drone, level }),
  });

export const forceOff = (call, drone) =>
  askOverride(call, { title: `Force ${drone} off`, change: () => ({ kind: "drone", drone, level: 0 }) });

export const releasePlace = (call, drone) =>
  askOverride(call, {
    title: `Release the place of ${drone}`,
    intro: "Another drone may then sense instead. Do this only if you know that it is not sensing.",
    change: () => ({ kind: "release", drone }),
  });

export const pause = (call) =>
  askOverride(call, {
    title: "Pause all sensing",
    intro: "Every drone's sensors are switched off, even if it is forced on.",
    action: "Pause",
    change: () => ({ kind: "pause" }),
  });

export function reportIncident(call, site) {
  const hint = "A usual site's is 1. When drones are short, the highest is covered first.";
  askOverride(call, {
    title: `Incident at ${siteName(site)}`,
    fields: [
      { name: "priority", label: "Priority meanwhile", hint, min: 1, max: 1000000, initial: 100, required: true },
    ],
    change: ({ priority }) => ({ kind: "priority", site: site.id, priority }),
  });
}

/** A number that stays as it is if left blank. `now` is its present value, if known. */
function optional(name, label, unit, now, range, help = "") {
  const shown = now == null ? "" : `Now ${Math.round(10 * now) / 10}${unit && ` ${unit}`}. `;
  return { name, label, unit, hint: shown + help, min: 0, ...range };
}

export function changeLimits(call, { decided, limits }) {
  const { max_active, max_power_w } = decided ?? limits;
  const threshold_pct = Math.round(1000 * limits.min_accuracy) / 10;
  const fields = [
    optional("max_active", "Drone limit", "", max_active, { max: 2000, whole: true }, "The most that sense at once."),
    optional("max_power_w", "Power cap", "W", max_power_w, { max: 1000000 }),
    optional(
      "threshold_pct",
      "Accuracy threshold",
      "%",
      threshold_pct,
      { min: 10, max: 100 },
      "A site is met at this.",
    ),
    optional(
      "battery_reserve_pct",
      "Battery reserve",
      "%",
      limits.battery_reserve_pct,
      { max: 100 },
      "No drone senses under it.",
    ),
  ];
  askOverride(call, {
    title: "Change limits",
    intro: BLANK,
    fields,
    check: needsOne(fields),
    change: ({ threshold_pct, ...rest }) => ({
      kind: "limits",
      min_accuracy: threshold_pct && threshold_pct / 100,
      ...rest,
    }),
  });
}

export function changeWeather(call, { weather }) {
  const fields = [
    optional(
      "visibility_m",
      "Visibility",
      "m",
      Math.round(weather.visibility_m),
      { max: 100000 },
      "Fog is about 200 m.",
    ),
    optional(
      "precipitation_mm_h",
      "Rain",
      "mm/h",
      weather.precipitation_mm_h,
      { max: 1000 },
      "Steady rain is about 5 mm/h.",
    ),
    optional("wind_m_s", "Wind", "m/s", weather.wind_m_s, { max: 120 }, "The mean, 10 m above the ground."),
    optional("gust_m_s", "Gusts", "m/s", weather.gust_m_s, { max: 120 }),
    optional("temperature_c", "Temperature", "°C", weather.temperature_c, { min: -100, max: 100 }),
  ];
  askOverride(call, {
    title: "Change the weather",
    intro: BLANK,
    fields,
    check: (values) =>
      needsOne(fields)(values) || (values.gust_m_s < values.wind_m_s && "Gusts cannot be weaker than the wind."),
    change: (changed) => ({ kind: "weather", weather: changed }),
  });
}

/** Asks to end these overrides, saying what they are and what still holds afterwards. */
function askToEnd(call, view, ending, form) {
  const ids = ending.map(({ id }) => id);
  const left = view.overrides.filter((each) => !ids.includes(each.id) && !each.cancelled_by);
  const returning = left.filter(
    (each) => each.outranked_by.length && each.outranked_by.every((id) => ids.includes(id)),
  );
  const pauses = ending[0].change.kind === "pause" ? left.filter((each) => each.change.kind === "pause") : [];
  const describe = ({ summary, author, expires_at, reason }) =>
    html`<p class="why"><b>${sentence(summary)}</b> Set by ${author}, until ${time(expires_at)}: <q>${reason}</q></p>`;
  ask({
    intro: html`<p>This ends:</p>${ending.map(describe)}
      ${pauses.length > 0 ? html`<p>The fleet stays paused, by:</p>${pauses.map(describe)}` : returning.length > 0 && html`<p>This then applies again:</p>${returning.map(describe)}`}`,
    fields: [REASON],
    send: ({ reason }) => Promise.all(ids.map((id) => call("DELETE", `/overrides/${id}`, { query: { reason } }))),
    isDone: ({ overrides }) => overrides.every((each) => !ids.includes(each.id) || each.cancelled_by),
    ...form,
  });
}

export const cancel = (call, view, override) =>
  askToEnd(call, view, [override], {
    title: "Cancel an override",
    action: "End override",
    done: `Cancelled: ${override.summary}. It ends within two slots.`,
  });

export const resume = (call, view, pauses) =>
  askToEnd(call, view, pauses, {
    title: "Resume sensing",
    action: "Resume",
    done: "Sensing resumes within two slots.",
    focusAfter: ".panel :is([aria-selected=true], h2)",
  });
