// The Counts view: one site's traffic on one day, its legs, and the reports to take away.

import { amend, link, useAddress } from "../address.js";
import { usePolled } from "../api.js";
import { said } from "../forms/outcome.js";
import { html, useMemo, useState } from "../ui.js";
import { finder, siteName } from "../words.js";
import { useDay } from "./day.js";
import { Diagram } from "./diagram.js";
import { download } from "./download.js";
import { Approaches, Peaks, Totals } from "./figures.js";
import { Legs } from "./legs.js";
import { clockAt, dayAt, dayName, daysOn, FIRST_DAY, isDay } from "./local.js";
import { Quarters } from "./quarters.js";

const MOST_FOUND = 8;

export function Counts({ fleet, view, call, me, settings }) {
  const address = useAddress();
  const [notes, setNotes] = useState();
  const today = dayAt(view.clock.time_ms, view.timezone);
  const date = isDay(address.day) && address.day < today ? address.day : today;
  const sites = useSites(call, view, today);
  const id = address.site ?? sites[0].id;
  const site = sites.find((each) => each.id === id);
  const { day, error, refresh } = useDay(call, id, date, view.clock.time_ms);

  // The fleet's view comes each slot, and none of this changes with it.
  const figures = useMemo(
    () =>
      day &&
      html`<${Totals} day=${day} /><${Quarters} day=${day} /><${Diagram} diagrams=${day.diagrams} />
        <div class="tables"><${Peaks} day=${day} /><${Approaches} day=${day} /></div>`,
    [day],
  );
  const isAbsent = !site && error?.status === 404;
  return html`<section class="card choices" aria-label="Site and day">
      <${SitePicker} sites=${sites} chosen=${site} />
      <${DayPicker} date=${date} today=${today} />
      <button class="primary" onClick=${() => download(call, { sites, site, date, today }, setNotes)}>Download a report…</button>
    </section>
    ${notes && html`<p class="notice">${notes}</p>`}
    <header>
      <h2>${site ? siteName(site) : id}</h2>
      <p class="key">${dayName(date)}, in ${view.timezone} time${view.simulated && ". Simulated traffic, not a real road's"}.
        ${date === today && ` It is ${clockAt(view.clock.time_ms, view.timezone)} there. Checked every 30 s.`}
        ${site && !site.isRemoved && html` <a href=${link({ fleet, site: id })}>See it live</a>`}</p>
    </header>
    ${
      isAbsent
        ? html`<p class="notice bad" role="alert">This fleet has no such site. Pick one above.</p>`
        : error &&
          html`<div class="notice bad failed" role="alert"><p><b>${day ? "These counts are not up to date." : "The counts cannot be shown."}</b>
            ${" "}${said(error.message)}</p><button onClick=${refresh}>Try again</button></div>`
    }
    ${!day && !error && html`<p class="card empty" role="status">Working out the day's counts…</p>`}
    ${day?.bins.length === 0 && html`<${NothingCounted} day=${day} isToday=${date === today} />`}
    ${figures}
    ${
      site &&
      !site.isRemoved &&
      html`<${Legs} key=${id} ...${{ fleet, site, day, call, settings }} mayEdit=${me.role !== "viewer"} onSaved=${refresh} />`
    }`;
}

/** Returns the fleet's sites by name, and then those that were counted and have been removed. */
function useSites(call, view, today) {
  const { value } = usePolled(
    () => call("GET", "/report/outline", { query: { date: today } }),
    [],
    () => 600_000,
  );
  return useMemo(() => {
    const byName = new Intl.Collator("en", { numeric: true }).compare;
    const present = new Set(view.sites.map((site) => site.id));
    const removed = (value?.sites ?? []).filter((id) => !present.has(id));
    return [
      ...view.sites.toSorted((one, other) => byName(siteName(one), siteName(other))),
      ...removed.map((id) => ({ id, name: `${id} (removed)`, isRemoved: true })),
    ];
  }, [value, JSON.stringify(view.sites.map(({ id, name, lat, lon }) => [id, name, lat, lon]))]);
}

function SitePicker({ sites, chosen }) {
  const [text, setText] = useState("");
  const found = text.trim() ? sites.filter(finder(text)) : null;
  const options = useMemo(
    () => sites.map((site) => html`<option value=${site.id}>${siteName(site)}</option>`),
    [sites],
  );
  function pick(site) {
    amend({ site: site.id });
    setText("");
    document.getElementById("counted-site").focus();
  }
  return html`<select id="counted-site" aria-label="Site" value=${chosen?.id ?? ""} onChange=${({ target }) => amend({ site: target.value })}>${options}</select>
    <div class="finder" onKeyDown=${({ key }) => key === "Escape" && setText("")}>
      <input type="search" aria-label="Find a site" placeholder="Find a site by name" value=${text} onInput=${({ target }) => setText(target.value)}
        onKeyUp=${({ key }) => key === "Enter" && found?.[0] && pick(found[0])} />
      ${
        found &&
        html`<ul class="card" aria-label="Sites found">
          ${found.slice(0, MOST_FOUND).map((site) => html`<li key=${site.id}><button onClick=${() => pick(site)}>${siteName(site)}</button></li>`)}
          ${found.length > MOST_FOUND && html`<li class="key">And ${found.length - MOST_FOUND} more. Type more of the name.</li>`}
          ${!found.length && html`<li class="key">No site matches.</li>`}
        </ul>`
      }
    </div>`;
}

function DayPicker({ date, today }) {
  const show = (day) => isDay(day) && day >= FIRST_DAY && day <= today && amend({ day: day === today ? null : day });
  // A day that is half typed must not be overwritten each time the view is drawn.
  const field = useMemo(
    () =>
      html`<input type="date" aria-label="Day" min=${FIRST_DAY} max=${today} value=${date}
        onChange=${({ target }) => show(target.value)} onBlur=${({ target }) => (target.value = date)} />`,
    [date, today],
  );
  const isToday = String(date === today);
  return html`<div class="days">
    <button aria-label="Day before" onClick=${() => show(daysOn(date, -1))}>‹</button>${field}
    <button aria-label="Day after" aria-disabled=${isToday} onClick=${() => show(daysOn(date, 1))}>›</button>
    <button aria-disabled=${isToday} onClick=${() => show(today)}>Today</button>
  </div>`;
}

function NothingCounted({ day, isToday }) {
  const hasEstimates = day.quarters.some((quarter) => quarter.total.basis === "estimated");
  return html`<p class="notice warn" role="status"><b>Nothing ${isToday ? "has been counted here today" : "was counted here on this day"}.</b>
    ${isToday && " Counts appear within a minute or two of a drone sending vehicles' tracks from this site."}
    ${hasEstimates && " Every volume below is an estimate, from other days or the site's typical day."}</p>`;
}
