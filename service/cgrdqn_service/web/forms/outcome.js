// What became of a request: on its way, done, refused or unanswered.

import { html, useEffect } from "../ui.js";
import { sentence, time } from "../words.js";

const SHOWN_MS = { done: 6000, warn: 20000, bad: 20000 };

const TIMES = /\d{4}-\d\d-\d\dT[\d:]{8}Z/g;

/** Whether two warnings say the same. Their times move on while one is being confirmed. */
export const isSame = (one, other) => one.replace(TIMES, "") === other.replace(TIMES, "");

/** Returns the service's words as a sentence, with its times in the browser's zone. */
export const said = (text) => sentence(text.replace(TIMES, time));

/**
 * Returns `{kind, text}` for a request, which is its `form` with a `reply`, `unconfirmed` warnings, an `error` or none yet.
 * One that got no answer is in doubt until the service is heard again, and the fleet then shows whether it was done.
 */
export function outcome({ form, ids, reply, unconfirmed, error, failedAt }, feed) {
  const done = (warnings = []) => ({
    kind: warnings.length ? "warn" : "done",
    text: [reply?.done ?? form.done, ...warnings.map(said)].join(" "),
  });
  if (reply) return done(reply.unforeseen);
  if (unconfirmed)
    return { kind: "bad", text: `${form.title}: not done, as it needed confirming. ${said(unconfirmed[0])}` };
  if (!error) return { kind: "open", text: `${form.title}: sending…` };
  if (error.status > 0 && error.status < 500)
    return { kind: "bad", text: `${form.title}: refused. ${said(error.message)}` };
  if (form.readsOnly) return { kind: "bad", text: `${form.title}: failed. ${said(error.message)}` };
  if (feed.error || !(feed.at > failedAt))
    return { kind: "doubt", text: `${form.title}: this may not have been done, as ${error.message}.` };
  if (form.isDone?.(feed.value, ids)) return done();
  const verdict = form.isDone ? "not done" : "not confirmed";
  return { kind: "bad", text: `${form.title}: ${verdict}. The service is answering now, so you can try again.` };
}

/** An outcome at the foot of the page. Once it is settled, it goes by itself. */
export function Toast({ kind, text, onGone }) {
  useEffect(() => {
    const timer = SHOWN_MS[kind] && setTimeout(onGone, SHOWN_MS[kind]);
    return () => clearTimeout(timer);
  }, [kind]);
  return html`<p class="outcome ${kind}"><span>${text}</span>
    ${kind !== "open" && html`<button aria-label="Dismiss" onClick=${onGone}>×</button>`}</p>`;
}
