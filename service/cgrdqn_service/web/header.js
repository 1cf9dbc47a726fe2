// The bar along the top: the choice of fleet, and who is signed in.

import { link, useAddress } from "./address.js";
import { html, useLayoutEffect, useRef } from "./ui.js";

// Each fleet's page is made afresh, header and all, so the new picker must take over the old one's focus.
let wasPicked = false;

export function Header({ me, fleet, fleets, onSignOut, children }) {
  const { view } = useAddress(),
    picker = useRef();
  useLayoutEffect(() => {
    if (wasPicked) picker.current?.focus();
    wasPicked = false;
  }, []);
  function choose(event) {
    wasPicked = true;
    location.hash = link({ fleet: event.target.value, view });
  }
  return html`<header class="top">
    <h1><img src="icon.svg" alt="" /><span class="product">cgrdqn</span></h1>
    ${
      fleet &&
      html`<select ref=${picker} aria-label="Fleet" value=${fleet} onChange=${choose}>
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
