// A site's legs, and correcting them.

import { usePolled } from "../api.js";
import { ask } from "../forms/dialog.js";
import { REASON } from "../forms/fields.js";
import { said } from "../forms/outcome.js";
import { html, useEffect, useMemo, useRef, useState } from "../ui.js";
import { counted, siteName } from "../words.js";
import { LegMap } from "./legmap.js";
import { APPROACHES } from "./local.js";
import { added, bearing, lineOf, moved, turned } from "./roads.js";

const MAX_LEGS = 8;
const ORIGINS = {
  given: "These legs were set for this site.",
  proposed: "These legs were proposed from vehicles' tracks. A road that nobody used is missing.",
  unknown: "Its legs are not known yet. They will be proposed from vehicles' tracks.",
};
/** Unsaved corrections, by fleet and site, which outlast a look at another site or view. */
const drafts = new Map();

export function Legs({ fleet, site, day, call, settings, mayEdit, onSaved }) {
  const { value, error, refresh } = usePolled(
    async () => (await call("GET", "/sites")).sites.find((each) => each.id === site.id),
    [JSON.stringify(day?.site.legs)],
    (found) => (found?.legs.length ? 300_000 : 30_000),
  );
  const key = `${fleet}/${site.id}`;
  const [kept, keep] = useState(drafts.get(key));
  const draft = mayEdit && kept;
  function setDraft(next) {
    drafts.set(key, next);
    keep(next);
  }
  const inForce = useMemo(() => value?.legs.map((leg) => lineOf(site, leg)) ?? [], [value]);
  const lines = draft ? draft.lines : inForce;
  const setLines = (next) => setDraft({ ...draft, lines: next });

  const opener = useRef(),
    wasEditing = useRef(Boolean(draft));
  useEffect(() => {
    if (wasEditing.current !== Boolean(draft)) opener.current?.focus();
    wasEditing.current = Boolean(draft);
  }, [Boolean(draft)]);
  function close() {
    setDraft(null);
    refresh();
  }
  const begin = () => setDraft({ lines: inForce, replaces: value.legs_are === "given" ? value.legs : [] });
  const onMove = (at, ends) => setLines(lines.with(at, moved(site, lines[at], ends)));
  function onDone() {
    close();
    onSaved();
  }
  return html`<section class="card legs" aria-labelledby="legs-title">
    <${LegMap} ...${{ site, lines, settings }} onMove=${draft ? onMove : null} />
    <div class="beside">
      <h3 id="legs-title" tabindex="-1" ref=${draft ? opener : null}>Legs${draft && ": not saved yet"}</h3>
      ${error && html`<p class="notice bad" role="alert">The legs are not up to date. ${said(error.message)}</p>`}
      ${
        draft
          ? html`<p class="key">Lay each leg along the middle of its road. Drag its number to turn it, or its ring to
              slide it. Arrow keys move either by 1 m, or by 5 m with Shift.</p>
            <${Rows} ...${{ site, lines, setLines }} />
            <div class="actions">
              <button class="primary" onClick=${() => save(call, site, draft, onDone)}>Save…</button>
              <button id="add-leg" aria-disabled=${String(lines.length >= MAX_LEGS)}
                onClick=${() => lines.length < MAX_LEGS && setLines([...lines, added(site, lines)])}>Add a leg</button>
              <button onClick=${close}>Discard</button>
            </div>`
          : value &&
            html`<p class="key">${ORIGINS[value.legs_are]}</p><${Listed} lines=${lines} day=${day} />
            ${mayEdit && html`<div class="actions"><button ref=${opener} onClick=${begin}>Correct the legs</button></div>`}`
      }
    </div>
  </section>`;
}

function Listed({ lines, day }) {
  const isCurrent = JSON.stringify(day?.site.legs) === JSON.stringify(lines.map((line) => line.leg));
  return html`<ol>${lines.map((line, at) => {
    const approach = isCurrent && day.legs[at].approach;
    return html`<li><b>${at + 1}</b><span>${line.leg.name ?? "Unnamed"}
      <small>Leads ${Math.round(bearing(line)) % 360}° from north${approach && `. Traffic arrives ${APPROACHES[approach].toLowerCase()} (${approach})`}</small></span></li>`;
  })}</ol>`;
}

function Rows({ site, lines, setLines }) {
  return html`<ol>${lines.map((line, at) => {
    const set = (next) => setLines(lines.with(at, next));
    function remove() {
      setLines(lines.toSpliced(at, 1));
      document.getElementById("add-leg").focus();
    }
    return html`<li><b>${at + 1}</b>
      <input aria-label="Name of leg ${at + 1}" placeholder="Road's name" maxlength="100" value=${line.leg.name ?? ""}
        onInput=${({ target }) => set({ ...line, leg: { ...line.leg, name: target.value } })} />
      <${Bearing} number=${at + 1} degrees=${Math.round(bearing(line)) % 360} onTurn=${(degrees) => set(turned(site, line, degrees))} />
      <button aria-label="Remove leg ${at + 1}" onClick=${remove}>×</button></li>`;
  })}</ol>`;
}

/** What is being typed stays as it is until the field is left. */
function Bearing({ number, degrees, onTurn }) {
  const [typed, setTyped] = useState(null);
  function type({ target }) {
    setTyped(target.value);
    if (target.validity.valid) onTurn(target.valueAsNumber);
  }
  return html`<label><input type="number" required min="0" max="360" step="any" value=${typed ?? degrees}
    aria-label="Direction of leg ${number}, in degrees from north" onInput=${type} onBlur=${() => setTyped(null)} />°</label>`;
}

function save(call, site, { lines, replaces }, onDone) {
  const legs = lines.map(({ leg }) => ({ ...leg, name: leg.name?.trim() || null }));
  ask({
    title: "Save the legs",
    intro: html`<p><b>${siteName(site)}</b> will be counted by ${legs.length ? `these ${counted(legs.length, "leg")}` : "legs proposed from vehicles' tracks"}.
        No other site changes.</p>
      <p>The last 15 minutes are counted again when a drone next watches it. Earlier counts are not, as their tracks are
        gone: they keep their approaches and turns, and are shown under the new names.</p>`,
    fields: [REASON],
    action: "Save",
    done: `The legs of ${siteName(site)} are saved.`,
    focusAfter: "#legs-title",
    async send({ reason }) {
      const reply = await call("PUT", `/sites/${encodeURIComponent(site.id)}/legs`, {
        body: { legs, replaces, reason },
      });
      onDone();
      return reply;
    },
  });
}
