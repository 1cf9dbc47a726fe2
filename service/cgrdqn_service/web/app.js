// Signing in, and choosing a fleet. The token stays in this tab's session, and never in the address.

import { amend, useAddress } from "./address.js";
import { connect, usePolled } from "./api.js";
import { Fleet } from "./fleet.js";
import { Header } from "./header.js";
import { html, render, useEffect, useLayoutEffect, useMemo, useRef, useState } from "./ui.js";
import { sentence } from "./words.js";

// A token, alone or as it is copied from a header or a shell's variable.
const PASTED = /^\s*(?:(?:export\s+)?CGRDQN_\w*TOKEN=)?["']?(?:Authorization:\s*)?(?:Bearer\s+)?([!-~]+?)["']?\s*$/i;

function App() {
  const { fleet, token: linked } = useAddress();
  const [trouble, setTrouble] = useState({});

  // A token in the address, as in the demo's link, moves to session storage.
  if (linked) sessionStorage.token = linked;
  useLayoutEffect(() => void (linked && amend({ token: null })), [linked]);
  const { token } = sessionStorage;

  function signIn(typed, why) {
    if (typed) sessionStorage.token = typed;
    else sessionStorage.removeItem("token");
    setTrouble({ why });
  }
  return token
    ? html`<${Console} key=${token} token=${token} fleet=${fleet} onSignOut=${(why) => signIn(null, why)} />`
    : html`<${SignIn} trouble=${trouble.why} onToken=${signIn} />`;
}

function SignIn({ trouble, onToken }) {
  const field = useRef();
  useEffect(() => field.current.focus(), []);
  function submit(event) {
    event.preventDefault();
    const token = field.current.value.match(PASTED)?.[1];
    onToken(token, token ? null : "That is not a token. A token is one word, with no spaces or accents.");
  }
  return html`<main class="sign-in"><form class="card" onSubmit=${submit}>
    <h1><img src="icon.svg" alt="" />cgrdqn</h1>
    <label>Token<input ref=${field} type="password" required autocomplete="off" /></label>
    ${trouble && html`<p class="notice bad" role="alert">${trouble}</p>`}
    <button class="primary">Sign in</button>
    <p class="key">The first token is in the file <code>admin-token</code> in the service's data folder, which its log
      names, unless <code>CGRDQN_ADMIN_TOKEN</code> was set.</p>
    <p class="key">An admin makes others with <code>cgrdqn token issue NAME --role operator</code>.</p>
  </form></main>`;
}

function Console({ token, fleet, onSignOut }) {
  const service = useMemo(() => connect(token, () => onSignOut("That token is wrong, expired or revoked.")), []);
  const { value, error } = usePolled(
    () => Promise.all(["/me", "/console", "/fleets"].map((route) => service("GET", route))),
    [],
    (found) => (found?.[2].fleets.length ? 15000 : 1500),
  );
  useEffect(
    () => void (error?.status === 403 && onSignOut("The console needs a viewer's, operator's or admin's token.")),
    [error],
  );

  const [me, settings, { fleets }] = value ?? [null, null, { fleets: [] }];
  const shown = fleet ?? fleets[0];
  useEffect(() => void (shown && !fleet && amend({ fleet: shown })), [shown]);

  const header = { me, fleet: shown, fleets, onSignOut };
  if (me && shown) return html`<${Fleet} key=${shown} fleet=${shown} ...${{ service, me, settings, header }} />`;
  return html`<${Header} ...${header} /><main><p class="empty" role="status">${
    me
      ? html`There is no fleet yet. <code>cgrdqn register</code> makes one from a scenario, and <code>cgrdqn simulate</code> flies one.`
      : error
        ? sentence(error.message)
        : "Connecting…"
  }</p></main>`;
}

render(html`<${App} />`, document.body);
