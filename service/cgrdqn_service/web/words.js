// Figures and states in words.

export const number = (value, digits = 0) =>
  value == null ? "–" : value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
export const percent = (share, digits = 0) => (share == null ? "–" : `${number(100 * share, digits)} %`);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

/** A share as a percentage, rounded down to a tenth so that a site just short of the threshold never seems at it. */
export const tenths = (share) => Math.floor(share * 1000 + 1e-6) / 10;
export const accuracy = (share) => (share == null ? "–" : `${number(tenths(share), 1)} %`);

export function time(when) {
  const date = new Date(when);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? "" : `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short" })} `;
  return day + date.toLocaleTimeString("en-GB");
}

export function age(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

export function weather({ visibility_m, precipitation_mm_h, sun_elevation_deg }) {
  const light = sun_elevation_deg > 4 ? "Daylight" : sun_elevation_deg > -7 ? "Twilight" : "Night";
  const air = [
    visibility_m < 5000 && `${visibility_m < 1000 ? "fog" : "haze"} ${number(visibility_m)} m`,
    precipitation_mm_h > 0 && `rain ${number(precipitation_mm_h, 1)} mm/h`,
  ];
  return `${light}, ${air.filter(Boolean).join(", ") || "clear"}`;
}

export const CAUSES = {
  no_drone_in_reach: ["Too few drones", "The drones that can sense here are too few or too far, even on a clear day."],
  weather: ["Weather", "Its drones could meet it on a clear day, but not in this light and air."],
  link_or_load: ["Link or load", "Its drones could meet it if they lost no uploads and had no processing load."],
  warming_up: ["Warming up", "The drones that are on will meet it once they are warm."],
  max_active: ["Drone limit", "Meeting it too would pass K, the most drones that may sense at once."],
  power_cap: ["Power cap", "Meeting it too would pass the power cap."],
  scheduler: ["Not yet raised", "The limits leave room, but it takes drones that are not yet warmed up or raised."],
  override: ["Override", "It could be met, but for an operator's override."],
  drone_unavailable: ["Drone missing", "It could be met with a drone that cannot be used now."],
};

/** Whether a traffic figure is new enough to show without its age: at most 3 slots or 30 s old. */
export const isRecent = (figure, view) =>
  figure && (view.slot - figure.slot <= 3 || (view.slot - figure.slot) * view.slot_ms <= 30000);

const NEAR = 0.1;

/** A site's state, by what it achieved. The cause is the schedule's, unless that expects the site to be met. */
export function siteState(site, threshold) {
  if (site.accuracy == null) return { kind: "unknown", label: "No schedule" };
  if (site.achieved_met == null) return { kind: "unknown", label: site.met ? "Planned met" : "Planned unmet" };
  if (site.achieved_met) return { kind: "met", label: "Met" };
  const kind = site.achieved_accuracy >= threshold - NEAR ? "near" : "far";
  return { kind, label: site.met ? "Short of plan" : (CAUSES[site.cause]?.[0] ?? "Unmet") };
}

const OFF = {
  low_battery: "Low battery",
  no_position: "No position",
  forced_off: "Forced off",
  paused: "Paused",
  released: "Released",
  docked: "Docked",
  in_transit: "In transit",
};

export const needsAttention = (drone) => drone.silent || drone.astray || drone.faults.length > 0;

export function droneState(drone) {
  if (drone.reason === "trial") return { kind: "astray", label: `On trial, level ${drone.level}` };
  if (!drone.bridged?.lost && (drone.faults.length || drone.reason === "faulty"))
    return { kind: "astray", label: drone.level ? `Faulty, level ${drone.level}` : "Faulty" };
  if (drone.bridged?.lost)
    return { kind: "silent", label: drone.bridged.switched && drone.bridged.level ? "Lost, holds a place" : "Lost" };
  if (drone.silent) return { kind: "silent", label: drone.reason === "not_heard" ? "Not heard yet" : "Silent" };
  if (drone.astray) return { kind: "astray", label: "Not as commanded" };
  if (!drone.level) return { kind: "off", label: OFF[drone.reason] ?? "Off" };
  return { kind: "on", label: `${drone.reason === "forced_on" ? "Forced, level" : "Level"} ${drone.level}` };
}
