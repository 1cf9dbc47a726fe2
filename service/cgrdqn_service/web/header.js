// The bar along the top: the choice of fleet, and who is signed in.

import { html } from "./ui.js";

export function Header({ me, fleet, fleets, onSignOut, children }) {
  const choose = (event) => (location.hash = new URLSearchParams({ fleet: event.target.value }));
  return html`<header class="top">
    <h1><img src="icon.svg" alt="" /><span>cgrdqn</span></h1>
    ${
      fleet &&
      html`<select aria-label="Fleet" value=${fleet} onChange=${choose}>
      ${[...new Set([...fleets, fleet])].map((id) => html`<option key=${id} value=${id}>${id}</option>`)}
    </select>`
    }
    ${children}
    <span class="who">
      ${me && html`<span>${me.name} <small>${me.role}</small></span>`}
      <button onClick=${() => onSignOut()}>Sign out</button>
    </span>
  </header>`;
}
