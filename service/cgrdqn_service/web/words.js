// Figures and states in words.

export const DAY_MS = 86_400_000;

export const number = (value, digits = 0) =>
  value == null ? "–" : value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
export const percent = (share, digits = 0) => (share == null ? "–" : `${number(100 * share, digits)} %`);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Returns text with a full stop, and with a capital unless it begins with an id, such as depot-5. */
export const sentence = (text) =>
  `${text.replace(/^\p{Ll}(?=[\p{Ll}'’]*[,:;.]?(\s|$))/u, (first) => first.toUpperCase())}.`;

/** What a site is called: its name, or else its id. */
export const siteName = (site) => site.name ?? site.id;

/** Text as a search compares it: without case, accents or punctuation. Some letters have no accent to take off. */
const folded = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}|['’]/gu, "")
    .replace(/[ßøłđæœıς]/g, (letter) => ({ ß: "ss", ø: "o", ł: "l", đ: "d", æ: "ae", œ: "oe", ı: "i", ς: "σ" })[letter])
    .replace(/[\s\p{P}]+/gu, " ");

/** Returns a test of whether a site's or drone's name and id hold every word of a search. */
export function finder(text) {
  const sought = folded(text).split(" ").filter(Boolean);
  return ({ name, id }) => sought.every((word) => folded(`${name ?? ""} ${id}`).includes(word));
}

/** A share as a percentage, rounded down to a tenth so that a site just short of the threshold never seems at it. */
export const tenths = (share) => Math.floor(share * 1000 + 1e-6) / 10;
export const accuracy = (share) => (share == null ? "–" : `${number(tenths(share), 1)} %`);

export function time(when) {
  const date = new Date(when);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? "" : `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short" })} `;
  return day + date.toLocaleTimeString("en-GB");
}

/** The short name of the browser's time zone, which `time` is in. */
export const zoneName = (when) => ZONE.formatToParts(new Date(when)).at(-1).value;
const ZONE = new Intl.DateTimeFormat("en-GB", { timeZoneName: "short" });

/** A length of time in its two largest units, as in 2 h 44 min. */
export function duration(seconds) {
  const whole = Math.round(seconds);
  const amounts = { h: Math.floor(whole / 3600), min: Math.floor(whole / 60) % 60, s: whole % 60 };
  const words = Object.entries(amounts).flatMap(([unit, amount]) => (amount ? [`${amount} ${unit}`] : []));
  return words.slice(0, 2).join(" ") || "0 s";
}

/** A rough length of time, in one unit. */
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

const CAUSES = {
  no_drone_in_reach: ["Too few drones", "The drones that can sense here are too few or too far, even on a clear day."],
  weather: ["Weather", "Its drones could meet it on a clear day, but not in this light and air."],
  link_or_load: ["Link or load", "Its drones could meet it if they lost no uploads and had no processing load."],
  warming_up: ["Warming up", "The drones that are on will meet it once they are warm."],
  max_active: ["Drone limit", "Meeting it too would take more drones than may sense at once."],
  power_cap: ["Power cap", "Meeting it too would pass the power cap."],
  scheduler: [
    "Not yet covered",
    "The limits leave room, but the drones it takes are not yet warm or at a high enough level.",
  ],
  override: ["Override", "It could be met, but for an operator's override."],
  drone_unavailable: ["Drone missing", "It could be met with a drone that cannot be used now."],
};

/** Whether a traffic figure is new enough to show without its age: at most 3 slots or 30 s old. */
export const isRecent = (figure, view) =>
  figure && (view.slot - figure.slot <= 3 || (view.slot - figure.slot) * view.slot_ms <= 30000);

/** The title and the sentence for why the schedule leaves a site unmet. */
export const cause = (site) =>
  site.cause === "drone_unavailable" && !site.detail?.includes(" is missing: ")
    ? ["Drone away", "It could be met with a drone that is not on station now."]
    : CAUSES[site.cause];

const NEAR = 0.1;

/** A site's state, by what it achieved. The cause is the schedule's, unless that expects the site to be met. */
export function siteState(site, threshold) {
  if (site.accuracy == null) return { kind: "unknown", label: "No schedule" };
  if (site.achieved_met == null) return { kind: "unknown", label: site.met ? "Planned met" : "Planned unmet" };
  if (site.achieved_met) return { kind: "met", label: "Met" };
  const kind = site.achieved_accuracy >= threshold - NEAR ? "near" : "far";
  return { kind, label: site.met ? "Short of plan" : (cause(site)?.[0] ?? "Unmet") };
}

const OFF = {
  low_battery: "Low battery",
  no_position: "No position",
  forced_off: "Forced off",
  paused: "Paused",
  released: "Released",
  in_transit: "In transit",
};

export const inTrouble = (drone) => drone.silent || drone.astray || drone.faults.length > 0;
/** Trouble counts for a minute after it has ended, so that there is time to look. */
export const needsAttention = (drone) => inTrouble(drone) || Boolean(drone.trouble);

export function droneState(drone) {
  if (drone.reason === "trial") return { kind: "astray", label: `On trial, level ${drone.level}` };
  if (!drone.bridged?.lost && (drone.faults.length || drone.reason === "faulty"))
    return { kind: "astray", label: drone.level ? `Faulty, level ${drone.level}` : "Faulty" };
  if (drone.bridged?.lost)
    return { kind: "silent", label: drone.bridged.switched && drone.bridged.level ? "Lost, may be on" : "Lost" };
  if (drone.silent) return { kind: "silent", label: drone.reason === "not_heard" ? "Not heard yet" : "Silent" };
  if (drone.astray) return { kind: "astray", label: "Not as commanded" };
  if (drone.recharging) return { kind: "away", label: "Recharging" };
  if (drone.reason === "docked") return { kind: "away", label: "Docked" };
  if (!drone.level) return { kind: "off", label: OFF[drone.reason] ?? "Off" };
  return { kind: "on", label: `${drone.reason === "forced_on" ? "Forced, level" : "Level"} ${drone.level}` };
}
