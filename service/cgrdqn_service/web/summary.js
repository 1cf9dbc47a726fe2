// The figures along the top, and the notices that say when they cannot be trusted.

import { PauseNotice } from "./steering/controls.js";
import { html, useEffect, useState } from "./ui.js";
import { accuracy, age, counted, needsAttention, number, percent, time, weather } from "./words.js";

const STALE_MS = 6000;

export function Figures({ view, total, onAttention }) {
  const { decided, sites, drones, limits } = view;
  const met = view.achieved_slot == null ? null : sites.filter((site) => site.achieved_met).length,
    planned = sites.filter((site) => site.met).length,
    on = drones.filter((drone) => drone.level).length;
  const troubled = drones.filter(needsAttention).length;
  const saved_wh = total && total.always_on_wh - total.sensing_wh;
  const observed = view.weather_observed_at;
  const overridden = view.overrides.some((override) => override.change.kind === "weather");
  const source = overridden
    ? "changed by an operator"
    : view.simulated
      ? "simulated"
      : observed
        ? `observed ${age(view.clock.time_ms - Date.parse(observed))} ago`
        : "assumed: none reported";
  return html`<dl class="figures">
    <${Figure} name="Sites met" value=${number(decided ? met : 0)} unit="of ${sites.length}, planned ${planned}" share=${met / sites.length}
      note="accuracy ${accuracy(view.achieved_accuracy)}, threshold ${percent(limits.min_accuracy)}" />
    <${Figure} name="Drones sensing" value=${on} unit="of ${drones.length}" share=${decided && on / (decided.max_active || 1)}
      note=${html`limit ${counted(decided?.max_active ?? limits.max_active ?? drones.length, "drone")}${
        troubled > 0 &&
        html`, <button class="text alarm" onClick=${onAttention}>
        ${troubled} ${troubled > 1 ? "need" : "needs"} attention</button>`
      }`} />
    <${Figure} name="Sensing power" value=${number(decided?.power_w ?? 0)} unit="W"
      share=${decided && decided.power_w / (decided.max_power_w || 1)} note="cap ${number(decided?.max_power_w ?? limits.max_power_w)} W" />
    <${Figure} name="Saved against always on" value=${total?.always_on_wh ? percent(saved_wh / total.always_on_wh) : "–"} unit="of sensing energy"
      share=${total?.always_on_wh && saved_wh / total.always_on_wh}
      note=${total?.always_on_wh ? `${percent(saved_wh / (total.always_on_wh + total.flight_wh), 1)} of all energy, since ${time(total.since)}` : "not known yet"} />
    <div class="card figure weather">
      <dt>Weather now</dt><dd class="words">${weather(view.weather)}</dd>
      <dd class="note ${view.weather_stale ? "alarm" : ""}">${view.weather_stale && "Stale: "}${source}</dd>
    </div>
  </dl>`;
}

/** A card with one figure. It has a bar if it is given a `share`, even one that is not known. */
export function Figure({ name, value, unit, note, ...bar }) {
  const width = `${100 * Math.min(1, Math.max(0, bar.share || 0))}%`;
  return html`<div class="card figure">
    <dt>${name}</dt>
    <dd><b>${value}</b> ${unit}${"share" in bar && html`<span class="bar"><i style=${{ width }} /></span>`}</dd>
    <dd class="note">${note}</dd>
  </div>`;
}

/** Whether the last answer is too old to trust. A timer checks, since a silent service fires no event. */
export function useStale({ at, error }) {
  const [stale, setStale] = useState(false);
  useEffect(() => {
    const judge = () => setStale(Date.now() - at > STALE_MS);
    const timer = setInterval(judge, 1000);
    judge();
    return () => clearInterval(timer);
  }, [at]);
  return stale || Boolean(error && at);
}

export function Notices({ view, feed, stale, live, call, maySteer, onLive, children }) {
  const unheard = view.drones.every((drone) => drone.reason === "not_heard");
  const notices = [
    stale && [
      "bad",
      `Stale: ${feed.error?.message ?? "the service is not answering"}. This is how things stood at ${time(feed.at)}.`,
    ],
    !live && [
      "",
      html`You are looking at ${time(view.starts_at)}, not the present. <button class="text" onClick=${onLive}>Back to live</button>`,
    ],
    !view.decided &&
      (view.oldest_slot < view.slot
        ? ["bad", "This slot has no schedule, so every drone is off."]
        : ["", "Waiting for the fleet's first schedule."]),
    view.decided &&
      unheard && [
        "",
        `No drone has reported yet. ${view.drones.length ? `The map shows ${counted(view.drones.length, "station")}.` : ""}`,
      ],
    view.decided?.fallback && ["warn", `The backup scheduler decided this slot, because ${view.decided.fallback}.`],
    live &&
      view.weather_stale && [
        "warn",
        `The weather is stale. It was observed at ${time(view.weather_observed_at)}, and is still being used.`,
      ],
  ];
  return html`<div class="notices" role="status">
    ${notices.filter(Boolean).map(([kind, text]) => html`<p class="notice ${kind}">${text}</p>`)}
    ${live && html`<${PauseNotice} ...${{ view, call, maySteer }} />`}
    ${live && children}
  </div>`;
}
