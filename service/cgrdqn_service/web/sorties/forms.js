// The forms that give and undo directives. Each says what it will do, as the plan stood when it was opened.

import { ask } from "../forms/dialog.js";
import { LIFE, REASON } from "../forms/fields.js";
import { html } from "../ui.js";
import { time } from "../words.js";
import { grounding, isDoubtful } from "./wind.js";
import { covers, dronesUp, extent, KINDS, keepsDown, route, titleOf, whom } from "./words.js";

const UNTIL_UNDONE = { ...LIFE, initial: 0, choices: { "Until it is undone": 0, ...LIFE.choices } };
const CALM = {
  name: "assume_calm",
  label: "While the wind is unknown or out of date",
  initial: false,
  choices: { "Launch nothing": false, "Launch, assuming that it is safe": true },
};
const FOCUS_AFTER = ".panel :is([aria-selected=true], h2)";

const paragraphs = (said, warned = []) => html`${said.map((text) => html`<p>${text}</p>`)}
  ${warned.filter(Boolean).map((text) => html`<p class="notice warn">${text}</p>`)}`;
const dronesIn = (drones, scope) => drones.filter(({ id, dock }) => covers(scope, { drone: id, dock }));

/** Returns how many drones of a scope are in the air. */
export const upIn = (board, scope) => dronesIn(dronesUp(board), scope).length;

/** `target` is `{scope}` and, for one sortie, its `drone` and `launch`. */
function askDirective(call, kind, action, target, { fields = [], ...form }) {
  ask({
    title: `${action} ${whom(target)}`,
    action,
    fields: [REASON, ...fields],
    send: ({ expires_in_s, ...values }, id) =>
      call("POST", "/directives", {
        body: { ...values, kind, scope: target.scope, expires_in_s: expires_in_s || null, id },
      }),
    done: `${KINDS[kind]} of ${whom(target)}: given.`,
    ...form,
  });
}

function askRelease(call, board, target, said, { fields = [], ...form }) {
  const drones = dronesIn(board.drones, target.drone ? { drone: target.drone } : target.scope);
  const bar = board.directives.find((each) => keepsDown(each) && dronesIn(drones, each.scope).length);
  const weather = grounding(board.wind);
  askDirective(call, "release", "Release", target, {
    intro: paragraphs(said, [
      bar && `${titleOf(bar)}, by ${bar.author}, outranks this until it ends or is undone.`,
      weather && `${weather}, so nothing launches for now.`,
    ]),
    fields: isDoubtful(board.wind) ? [...fields, CALM] : fields,
    ...form,
  });
}

const targetOf = ({ id, drone, launch }) => ({ scope: { sortie: id }, drone, launch });

export const releaseSortie = (call, board, sortie, nameOf) =>
  askRelease(
    call,
    board,
    targetOf(sortie),
    [
      `${sortie.drone} may launch at ${time(sortie.launch)} for ${route(sortie, nameOf)}, and lands at ${time(sortie.land)}.`,
      "If the plan replaces this sortie, the new one needs its own release.",
    ],
    { focusAfter: FOCUS_AFTER },
  );

export const release = (call, board, scope) =>
  askRelease(
    call,
    board,
    { scope },
    [`Every sortie of ${whom({ scope })} that is due in this time may launch, including those not yet planned.`],
    { fields: [{ ...LIFE, initial: 3600 }] },
  );

export const hold = (call, board, scope) =>
  askDirective(
    call,
    "hold",
    "Hold",
    { scope },
    {
      intro: paragraphs([
        `Nothing launches from ${whom({ scope })}, even if it is released. Sites may go unwatched.`,
        `Drones in the air (${upIn(board, scope)} now) finish their sorties.`,
      ]),
      fields: [UNTIL_UNDONE],
    },
  );

export const ground = (call, board, scope) =>
  askDirective(
    call,
    "ground",
    "Ground",
    { scope },
    {
      intro: paragraphs([
        `Drones in the air (${upIn(board, scope)} now) turn for home at their next check-in.`,
        `Nothing launches from ${whom({ scope })}, even if it is released. Sites may go unwatched.`,
      ]),
      fields: [UNTIL_UNDONE],
    },
  );

const REPLACED = "Released sorties may take their place. To keep drones down as well, ground them.";

export const recall = (call, board, scope) =>
  askDirective(
    call,
    "recall",
    "Recall",
    { scope },
    {
      intro: paragraphs([
        `Drones in the air (${upIn(board, scope)} now) turn for home at their next check-in.`,
        REPLACED,
      ]),
    },
  );

export const recallSortie = (call, sortie) =>
  askDirective(call, "recall", "Recall", targetOf(sortie), {
    intro: paragraphs([`${sortie.drone} turns for home at its next check-in. Another drone may take its place.`]),
    focusAfter: FOCUS_AFTER,
  });

export function undo(call, board, directive) {
  const { id, kind, scope, author, reason } = directive;
  const drones = dronesIn(board.drones, directive.drone ? { drone: directive.drone } : scope);
  const others = board.directives.filter(
    (each) =>
      each.id !== id &&
      !each.scope.sortie &&
      (keepsDown(directive) ? keepsDown(each) : kind === "release" && each.kind === kind) &&
      dronesIn(drones, each.scope).length,
  );
  const effect = {
    release: "Its sorties are only advice again. Drones in the air finish theirs.",
    hold: "Released sorties may launch again.",
    ground: "Released sorties may launch again. A drone that has turned for home still lands.",
    recall: "A drone that has already turned for home still lands.",
  };
  ask({
    title: `Undo the ${KINDS[kind].toLowerCase()} of ${whom(directive)}`,
    intro: html`<p class="why">${extent(directive)}. By ${author}: <q>${reason}</q></p>
      ${paragraphs(
        [effect[kind]],
        others.slice(0, 3).map((each) => `${titleOf(each)}, by ${each.author}, stays in force.`),
      )}`,
    action: "Undo",
    fields: [REASON],
    send: (query) => call("DELETE", `/directives/${id}`, { query }),
    done: `${titleOf(directive)}: undone.`,
    focusAfter: FOCUS_AFTER,
  });
}
