// Downloading a report, in any of its forms.

import { ask } from "../forms/dialog.js";
import { html, useState } from "../ui.js";
import { counted, finder, siteName } from "../words.js";
import { FIRST_DAY, isDay } from "./local.js";

const LONGEST_MS = 1_800_000,
  MAX_FILE_BYTES = 10_000_000;
const COUNT_FILE = "Your own counts, to compare with";
const MARKED = "Estimates are named, with their intervals.",
  PLAIN = "It holds only quarter-hours that were watched throughout, and no unassigned vehicles.";
const csv = (table, name) => ({ name: `CSV: ${name}`, query: { format: "csv", table }, hint: MARKED });
const FORMS = [
  {
    name: "Page, to read or print (HTML)",
    query: { format: "html" },
    hint: "Estimates are marked ≈.",
    file: COUNT_FILE,
  },
  { name: "Workbook (Excel)", query: { format: "xlsx" }, hint: MARKED, file: COUNT_FILE },
  csv("quarters", "quarter-hours"),
  csv("hours", "hours"),
  csv("peaks", "peak hours"),
  csv("approaches", "speeds and queues"),
  { ...csv("comparison", "comparison with your counts"), file: COUNT_FILE, needsFile: true },
  { name: "Everything (JSON)", query: { format: "json" }, hint: MARKED, file: COUNT_FILE },
  { name: "Synchro's volumes (UTDF)", query: { format: "utdf" }, hint: PLAIN },
  {
    name: "SUMO's turn counts",
    query: { format: "sumo" },
    hint: PLAIN,
    file: "SUMO network, to find the legs' edges in",
  },
];

/** Opens the form. `onNotes` is told what the file leaves out, which must outlast the outcome. */
export function download(call, { sites, site, date, today }, onNotes) {
  const day = (name, label) => ({ name, label, Control: Day, read: readDay, initial: date, today });
  ask({
    title: "Download a report",
    action: "Download",
    readsOnly: true,
    fields: [
      { name: "form", label: "Form", Control: Form, read: readForm },
      day("since", "First day"),
      day("until", "Last day"),
      { name: "sites", label: "Sites", Control: Sites, read: readSites, sites, initial: site },
    ],
    check: ({ since, until }) => since > until && "The last day is before the first.",
    async send({ form, since, until, sites: chosen }) {
      const query = { ...form.query, since, until, site: chosen.length < sites.length ? chosen : null };
      const options = { query, body: form.file, wantsFile: true, timeoutMs: LONGEST_MS };
      const { file, headers } = await call(form.file ? "POST" : "GET", "/report", options);
      const name = headers.get("Content-Disposition")?.match(/filename="(.+)"/)[1] ?? `counts-${since}.json`;
      const notes = decodeURIComponent(headers.get("Report-Notes") ?? "");
      save(file, name);
      onNotes(notes && `About ${name}: ${notes}`);
      return { done: `Downloaded ${name}, on ${counted(chosen.length, "site")}. ${notes}` };
    },
  });
}

function save(file, name) {
  const href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Form({ shared }) {
  const [at, setAt] = useState(0);
  const { hint, file, needsFile } = FORMS[at];
  return html`<select ...${shared} onChange=${({ target }) => setAt(target.value)}>
      ${FORMS.map(({ name }, index) => html`<option value=${index}>${name}</option>`)}</select>
    <small>${hint}</small>
    ${hint === PLAIN && html`<label class="tick"><input type="checkbox" name="with_estimates" />Add the estimates, which will look like counts</label>`}
    ${file && html`<label key=${file}><small>${file}${!needsFile && " (optional)"}</small><input type="file" name="file" /></label>`}`;
}

function readForm({ elements }) {
  const { query, needsFile } = FORMS[elements.form.value],
    file = elements.file?.files[0];
  if (needsFile && !file) return { fault: "Choose the count file to compare with." };
  if (file?.size > MAX_FILE_BYTES) return { fault: "The file is over 10 MB. Gzip it, or use cgrdqn report." };
  return { value: { query: { ...query, with_estimates: elements.with_estimates?.checked }, file } };
}

const Day = ({ shared, initial, today }) =>
  html`<input ...${shared} type="date" min=${FIRST_DAY} max=${today} defaultValue=${initial} />`;

function readDay({ elements }, { name, today }) {
  const { value } = elements[name];
  return isDay(value) && value >= FIRST_DAY && value <= today ? { value } : { fault: "Enter a day, up to today." };
}

function Sites({ shared, sites, initial }) {
  const [chosen, setChosen] = useState(new Set(initial ? [initial] : []));
  const [text, setText] = useState("");
  const found = new Set(sites.filter(finder(text)));
  const set = (some, isOn) => setChosen(new Set(sites.filter((site) => (some.has(site) ? isOn : chosen.has(site)))));
  return html`<div class="actions">
      <input ...${shared} type="search" placeholder="Find" onInput=${({ target }) => setText(target.value)}
        onKeyDown=${(event) => event.key === "Enter" && event.preventDefault()} />
      <button type="button" onClick=${() => set(found, true)}>${text ? "These" : "All"}</button>
      <button type="button" onClick=${() => setChosen(new Set())}>None</button>
    </div>
    <div class="ticks">${sites.map(
      (site) => html`<label key=${site.id} class="tick" hidden=${!found.has(site)}>
        <input type="checkbox" name="site" value=${site.id} checked=${chosen.has(site)}
          onInput=${({ target }) => set(new Set([site]), target.checked)} />${siteName(site)}</label>`,
    )}</div>
    <small>${chosen.size} of ${counted(sites.length, "site")} chosen</small>`;
}

function readSites(form) {
  const value = new FormData(form).getAll("site");
  return value.length ? { value } : { fault: "Choose at least one site." };
}
