// Asking an operator for a change, in a dialog, and telling them what became of it.

import { html, useEffect, useLayoutEffect, useRef, useState } from "../ui.js";
import { Field, readFields } from "./fields.js";
import { isSame, outcome, said, Toast } from "./outcome.js";

let open;

/**
 * Opens a form from anywhere on a fleet's page. It has:
 * - `title`, an optional `intro`, its `fields` (see fields.js), and `action`, the words on its button;
 * - `send(values, id)`, which makes the request. The same values get the same id, so a retry is not done twice;
 * - `done`, the sentence shown afterwards, unless `send` resolves to its own `done`;
 * - optionally `readsOnly`, if it changes nothing, so that a failure leaves no doubt;
 * - optionally `check(values)`, which returns what is wrong with the values as a whole;
 * - optionally `preview(values, id)`, which resolves to warnings that must be confirmed first;
 * - optionally `isDone(view, ids)`, whether the fleet shows that a request with one of these ids went through;
 * - optionally `focusAfter`, a selector for where the focus goes if success removes the form's opener.
 */
export const ask = (form) => open(form);

/** The open form, and the outcomes of requests whose form has closed. A fleet's page has one. */
export function Forms({ feed }) {
  const [form, setForm] = useState(null);
  const [requests, setRequests] = useState([]);
  open = setForm;

  const forget = (gone) => setRequests((all) => all.filter((each) => each.form !== gone));
  const note = (request) => setRequests((all) => [...all.filter((each) => each.form !== request.form), request]);
  function close(request) {
    setForm(null);
    // A refusal has been read in the form. Anything else still has to be told.
    if (request && outcome(request, feed).kind === "bad") forget(form);
  }
  const own = requests.find((each) => each.form === form);
  return html`${form && html`<${Dialog} ...${{ form, feed, note, forget }} request=${own} onClose=${() => close(own)} />`}
    <div class="outcomes" role="status">${requests
      .filter((each) => each !== own)
      .map(
        (each) => html`<${Toast} key=${each.form} ...${outcome(each, feed)} onGone=${() => forget(each.form)} />`,
      )}</div>`;
}

function Dialog({ form, feed, request, note, forget, onClose }) {
  const dialog = useRef();
  const ids = useRef(new Map()).current;
  const [{ faults = {}, fault, warnings = [], warnedOf }, setFound] = useState({});
  const { kind, text } = request ? outcome(request, feed) : {};
  const isDone = kind === "done" || kind === "warn";

  useLayoutEffect(() => dialog.current.showModal(), []);
  useEffect(() => {
    if (!isDone) return;
    dialog.current?.close();
    if (form.focusAfter) document.querySelector(form.focusAfter)?.focus();
  }, [isDone]);

  async function submit(event) {
    event.preventDefault();
    if (kind === "open") return;
    const { values, faults } = readFields(event.target, form.fields);
    const [first] = Object.keys(faults);
    const fault = first ? null : form.check?.(values);
    if (first || fault) {
      forget(form);
      setFound({ faults, fault });
      return first && event.target.elements.namedItem(first).focus();
    }
    const content = JSON.stringify(values);
    if (!ids.has(content)) ids.set(content, crypto.getRandomValues(new Uint32Array(1))[0].toString(16));
    const sent = { form, ids: [...ids.values()] };
    note(sent);
    try {
      const known = content === warnedOf ? warnings : ((await form.preview?.(values, ids.get(content))) ?? []);
      setFound({ warnings: known, warnedOf: content });
      if (known.length && content !== warnedOf)
        return dialog.current ? forget(form) : note({ ...sent, unconfirmed: known });
      const reply = await form.send(values, ids.get(content));
      note({
        ...sent,
        reply: {
          done: reply.done,
          unforeseen: reply.warnings?.filter((each) => !known.some((told) => isSame(each, told))),
        },
      });
    } catch (error) {
      note({ ...sent, error, failedAt: Date.now() });
    }
    feed.refresh();
  }

  // A double click, or Enter held down, must not confirm a warning that has not been read.
  const once = (event) => (event.detail > 1 || (event.repeat && event.key === "Enter")) && event.preventDefault();
  const trouble = fault || ((kind === "bad" || kind === "doubt") && text);
  return html`<dialog ref=${dialog} aria-labelledby="form-title" onClose=${onClose}>
    <form novalidate onKeyDown=${once} onSubmit=${submit} onInput=${({ target }) => setFound({ faults: { ...faults, [target.name]: undefined } })}>
      <h2 id="form-title">${form.title}</h2>
      ${form.intro && html`<div class="intro">${form.intro}</div>`}
      ${form.fields.map((field) => html`<${Field} key=${field.name} ...${field} fault=${faults[field.name]} />`)}
      ${
        trouble
          ? html`<p class="notice bad" role="alert">${trouble}</p>`
          : warnings.length > 0 &&
            html`<div class="notice warn" role="alert">${warnings.map((each) => html`<p>${said(each)}</p>`)}</div>`
      }
      <div class="actions">
        <button class="primary" onClick=${once} aria-disabled=${String(kind === "open")}>
          ${kind === "open" ? "Sending…" : warnings.length && !trouble ? `${form.action} anyway` : form.action}</button>
        <button type="button" onClick=${() => dialog.current.close()}>Close</button>
      </div>
    </form>
  </dialog>`;
}
