// A form's fields, and their faults in the form's own words.
//
// A field is `{name, label}` with any of `hint`, `required` and `initial`. It is a choice if it has `choices`, as
// `{words: value}`; text if it has `maxLength`; and otherwise a number from `min` to `max`, with a `unit` and `whole`.
// A field of another kind brings its own `Control`, and `read(form, field)`, which returns `{value}` or `{fault}`.

import { html } from "../ui.js";

export const REASON = { name: "reason", label: "Reason, for the audit log", maxLength: 500, required: true };

export const LIFE = {
  name: "expires_in_s",
  label: "For",
  initial: 900,
  choices: {
    "5 minutes": 300,
    "15 minutes": 900,
    "1 hour": 3600,
    "4 hours": 14400,
    "12 hours": 43200,
    "1 day": 86400,
    "7 days": 604800,
  },
};

/** Returns `{values, faults}`, each by field name. A field left blank has no value. */
export function readFields(form, fields) {
  const values = {},
    faults = {};
  for (const field of fields) {
    const { value, fault } = field.read?.(form, field) ?? read(field, form.elements.namedItem(field.name).value.trim());
    if (fault) faults[field.name] = fault;
    else if (value !== undefined) values[field.name] = value;
  }
  return { values, faults };
}

function read({ choices, maxLength, required, min, max, unit, whole }, text) {
  if (choices) return { value: Object.values(choices).find((value) => `${value}` === text) };
  if (!text) return { fault: required && "Fill this in." };
  if (maxLength) return { value: text };
  // A comma is a decimal point, unless it may be a thousands separator.
  if (/^[1-9]\d{0,2}(,\d{3})+$/.test(text)) return { fault: "Leave out the comma, or use a point for decimals." };
  const digits = text.replace(",", ".").replace("−", "-");
  const value = /^[-+]?(\d+\.?\d*|\.\d+)$/.test(digits) ? Number(digits) : Number.NaN;
  if (value >= min && value <= max && (!whole || Number.isInteger(value))) return { value };
  return { fault: `Enter a ${whole ? "whole " : ""}number from ${min} to ${max}${unit ? ` ${unit}` : ""}.` };
}

export function Field(field) {
  const { name, label, unit, hint, choices, maxLength, required, initial, min, fault, Control } = field;
  const id = `field-${name}`;
  const shared = { id, name, "aria-describedby": `${id}-note`, "aria-invalid": String(Boolean(fault)) };
  return html`<div class="field">
    <label for=${id}>${label}${unit && `, ${unit}`}</label>
    ${
      Control
        ? html`<${Control} ...${field} shared=${shared} />`
        : choices
          ? html`<select ...${shared}>${Object.entries(choices).map(
              ([words, value]) => html`<option value=${value} defaultSelected=${value === initial}>${words}</option>`,
            )}</select>`
          : html`<input ...${shared} required=${required} maxlength=${maxLength ?? 20} defaultValue=${initial}
          inputmode=${min >= 0 ? "decimal" : "text"} autocomplete="off" />`
    }
    <small id="${id}-note" class=${fault ? "alarm" : ""}>${fault ?? hint}</small>
  </div>`;
}
