// Operators' overrides: those in force, and the form that sets one.

import { html, useEffect, useRef, useState } from "../ui.js";
import { sentence, time } from "../words.js";

const LIVES_S = {
  "5 minutes": 300,
  "15 minutes": 900,
  "1 hour": 3600,
  "4 hours": 14400,
  "12 hours": 43200,
  "1 day": 86400,
  "7 days": 604800,
};

/** For each form: its title, its fields as [name, label, attributes], and the change that their values make. */
const FORMS = {
  on: (drone) => [
    `Force ${drone} on`,
    [["level", "Level", { min: 1, max: 3, step: 1, defaultValue: 3, required: true }]],
    ({ level }) => ({ kind: "drone", drone, level }),
  ],
  off: (drone) => [`Force ${drone} off`, [], () => ({ kind: "drone", drone, level: 0 })],
  release: (drone) => [`Release ${drone}, which you know is not sensing`, [], () => ({ kind: "release", drone })],
  priority: (site) => [
    `Incident at ${site}`,
    [["priority", "Priority meanwhile (a usual site's is 1)", { defaultValue: 100, required: true }]],
    ({ priority }) => ({ kind: "priority", site, priority }),
  ],
  pause: () => ["Pause all sensing", [], () => ({ kind: "pause" })],
  limits: (_, { decided, limits }) => [
    "Change limits",
    [
      ["max_active", "Most drones sensing at once", { step: 1, placeholder: decided?.max_active }],
      ["max_power_w", "Power cap, W", { placeholder: decided?.max_power_w }],
      ["threshold", "Accuracy threshold, %", { max: 100, placeholder: Math.round(1000 * limits.min_accuracy) / 10 }],
      ["battery_reserve_pct", "Battery reserve, %", { max: 100, placeholder: limits.battery_reserve_pct }],
    ],
    ({ threshold, ...rest }) => ({ kind: "limits", min_accuracy: threshold && threshold / 100, ...rest }),
  ],
  weather: (_, { weather }) => [
    "Set the weather",
    [
      [
        "visibility_m",
        "Visibility, m (fog is about 200)",
        { defaultValue: Math.round(weather.visibility_m), required: true },
      ],
      [
        "precipitation_mm_h",
        "Rain, mm/h (steady rain is about 5)",
        { defaultValue: weather.precipitation_mm_h, required: true },
      ],
    ],
    (air) => ({ kind: "weather", weather: air }),
  ],
};

export function OverrideList({ view, call, steer, onChanged }) {
  const [error, setError] = useState();
  const cancel = (id) =>
    call("DELETE", `/overrides/${id}`)
      .then(() => setError())
      .then(onChanged, setError);
  return html`${
    steer
      ? html`<div class="actions padded">
          <button onClick=${() => steer({ form: "weather" })}>Weather…</button>
          <button onClick=${() => steer({ form: "limits" })}>Limits…</button>
          <button onClick=${() => steer({ form: "pause" })}>Pause…</button>
        </div>`
      : html`<p class="empty">A viewer can see overrides, but not set them.</p>`
  }
    ${error && html`<p class="notice bad" role="alert">${sentence(error.message)}</p>`}
    <ul class="overrides">${view.overrides.map(
      (each) => html`<li key=${each.id}>
      <div><b>${sentence(each.summary).slice(0, -1)}</b><q>${each.reason}</q>
        <small>${each.author}, ${each.cancelled_by ? `cancelled by ${each.cancelled_by}` : `until ${time(each.expires_at)}`}</small></div>
      ${steer && !each.cancelled_by && html`<button aria-label="Cancel ${each.summary}" onClick=${() => cancel(each.id)}>Cancel</button>`}
    </li>`,
    )}</ul>
    ${!view.overrides.length && html`<p class="empty">No override is in force.${steer && " To force a drone or report an incident, select it."}</p>`}`;
}

export function OverrideForm({ form, id, view, call, onClose }) {
  const dialog = useRef();
  const [[title, fields, change]] = useState(() => FORMS[form](id, view));
  const [{ busy, error }, setState] = useState({});
  // The same request always gets the same id, so that sending it again after a lost reply cannot set it twice.
  const ids = useRef(new Map()).current;
  useEffect(() => dialog.current.showModal(), []);

  async function submit(event) {
    event.preventDefault();
    const { reason, life, ...typed } = Object.fromEntries(new FormData(event.target));
    const numbers = Object.entries(typed)
      .filter(([, text]) => text !== "")
      .map(([name, text]) => [name, Number(text)]);
    const body = { change: change(Object.fromEntries(numbers)), reason, expires_in_s: Number(life) };
    const content = JSON.stringify(body);
    if (!ids.has(content)) ids.set(content, crypto.getRandomValues(new Uint32Array(1))[0].toString(16));
    setState({ busy: true });
    try {
      await call("POST", "/overrides", { body: { ...body, id: ids.get(content) } });
      dialog.current.close("set");
    } catch (refusal) {
      setState({ error: refusal });
    }
  }

  return html`<dialog ref=${dialog} aria-labelledby="form-title" onClose=${() => onClose(dialog.current.returnValue === "set" && title)}>
    <form onSubmit=${submit}>
      <h2 id="form-title">${title}</h2>
      ${fields.map(([name, label, attributes]) => html`<label>${label}<input type="number" name=${name} min="0" step="any" ...${attributes} /></label>`)}
      <label>Reason, for the audit log<input name="reason" required maxlength="500" autocomplete="off" /></label>
      <label>For<select name="life">
        ${Object.entries(LIVES_S).map(([name, seconds]) => html`<option value=${seconds} defaultSelected=${seconds === 900}>${name}</option>`)}
      </select></label>
      ${error && html`<p class="notice bad" role="alert">${error.status ? "Refused" : "It may not be set"}: ${error.message}.</p>`}
      <div class="actions">
        <button class="primary" disabled=${busy}>Set override</button>
        <button type="button" onClick=${() => dialog.current.close()}>Close</button>
      </div>
    </form>
  </dialog>`;
}
