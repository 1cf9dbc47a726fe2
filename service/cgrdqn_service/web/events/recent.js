// A drone's latest trouble, which is still shown for a minute after it has ended.

import { link } from "../address.js";
import { said } from "../forms/outcome.js";
import { html } from "../ui.js";
import { time } from "../words.js";

export function RecentTrouble({ fleet, drone: { id, trouble } }) {
  if (!trouble) return null;
  const when = trouble.ongoing
    ? `Since ${time(trouble.time)}`
    : `From ${time(trouble.time)} to ${time(trouble.ends_at)}`;
  return html`<p class="notice warn">${when}: ${trouble.summary}. ${!trouble.ongoing && `${said(trouble.reason)} `}
    <a href=${link({ fleet, view: "events", find: id })}>Its events</a></p>`;
}
