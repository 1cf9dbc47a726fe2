// One drone: why it is on or off, what it was told beside what it reported, and its load history.

import { RecentTrouble } from "../events/recent.js";
import { DroneMark } from "../map/marks.js";
import { DroneSteering } from "../steering/controls.js";
import { Chart } from "../time/charts.js";
import { html } from "../ui.js";
import { droneState, percent, sentence, siteName, time } from "../words.js";
import { Facts, Heading, usePast } from "./details.js";

// What comes before the site's id in each reason that names one.
const BEFORE_SITE = {
  needed: "",
  best_effort: "it brings ",
  spare: "it is a backup at ",
  max_active: "",
  power_cap: "",
  left_dark: "",
  not_needed: "",
  too_little_gain: "it would add too little at ",
};

const level = (value) => (value == null ? "no report" : value ? `level ${value}` : "off");

export function DroneDetail({ id, fleet, view, call, history, slot, maySteer, onSelect }) {
  const drone = view.drones.find((each) => each.id === id);
  const past = usePast(call, `/drones/${encodeURIComponent(id)}/load`, "samples", history, slot);
  if (!drone) return html`<${Heading} name=${id} onSelect=${onSelect} label="Not in the fleet in this slot" />`;
  const { kind, label } = droneState(drone);
  return html`<${Heading} name=${id} label=${label} onSelect=${onSelect} mark=${html`<${DroneMark} ...${drone} kind=${kind} />`} />
    <p class="why"><b>${drone.level ? `On at level ${drone.level}` : "Off"}:</b> ${why(drone, view.sites)}.</p>
    ${drone.faults.map((fault) => html`<p class="notice bad">Fault: ${fault.detail}.</p>`)}
    ${drone.astray && html`<p class="notice bad">${sentence(`it last reported ${drone.reported_level ? `running at level ${drone.reported_level}` : "being off"}, which is not what it was told`)}</p>`}
    <${RecentTrouble} fleet=${fleet} drone=${drone} />
    <${Facts} facts=${{
      ...obedience(drone, view),
      ...(drone.bridged && {
        "Confirmed sensing": level(drone.bridged.confirmed_level),
        "Accepted by the aircraft": level(drone.bridged.acknowledged_level),
        "Shown by its telemetry": level(drone.bridged.observed_level),
      }),
      Battery: percent(drone.battery_pct && drone.battery_pct / 100),
      "Uploads arriving": percent(drone.delivery),
      Sensors: drone.sensors.map((sensor) => ({ rgb: "camera", lidar: "LiDAR" })[sensor]).join(", ") || "–",
      Position: drone.recharging
        ? "away from its station"
        : drone.lat == null
          ? "unknown"
          : `${drone.lat.toFixed(4)}°, ${drone.lon.toFixed(4)}°`,
    }} />
    <${DroneSteering} ...${{ drone, view, call, maySteer }} />
    <${Chart} ...${past.axis} title="Processing load and battery, %" most=${100} series=${[
      ["main", "Load", past.values((sample) => sample.load && 100 * sample.load)],
      ["second", "Battery", past.values((sample) => sample.battery_pct)],
    ]} />`;
}

/** The drone's reason, with the site's name in place of its id. */
function why({ reason, detail, recharging }, sites) {
  if (recharging) return `it is away to recharge, as ${detail}`;
  const lead = BEFORE_SITE[reason];
  if (lead == null) return detail;
  const [site] = sites
    .filter(({ id }) => detail.startsWith(`${lead}${id} `) || detail.startsWith(`${lead}${id},`))
    .sort((a, b) => b.id.length - a.id.length);
  return site ? lead + siteName(site) + detail.slice(lead.length + site.id.length) : detail;
}

/** The command and the report of one slot: the one shown or, until its report comes, the one before. */
function obedience(drone, view) {
  const slot = drone.reported_slot ?? view.slot;
  const when = `in the slot of ${time(Date.parse(view.starts_at) + (slot - view.slot) * view.slot_ms)}`;
  return {
    Commanded: [level(drone.commanded_level ?? drone.level), when],
    Reported: [level(drone.reported_level), when],
  };
}
