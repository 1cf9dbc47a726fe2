"""Audit entries and spells of trouble as events, in plain words."""

from datetime import UTC, datetime

from cgrdqn.protocol.access import AuditEntry
from cgrdqn.protocol.events import Event
from cgrdqn.protocol.faults import FAULT_WORDS
from cgrdqn.protocol.flying.directives import Scope
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.trouble import Spell

_ACTIONS = {
    "fleet_set": "fleet set up",
    "archive_deleted": "deleted from the archive",
}
"""Any other action is named as it is spelt."""
_DIRECTIVES = {
    "release": ("released for launch", "release"),
    "hold": ("launches held", "hold"),
    "recall": ("recalled", "recall"),
    "ground": ("grounded", "grounding"),
}
"""What each kind did, and what it is called."""
_TROUBLES = {
    "drone_lost": "drone {} lost",
    "drone_faulty": "drone {} faulty",
    "drone_astray": "drone {} did not do as it was told",
    "site_unmet": "site {} unmet",
    "slots_missed": "slots missed",
    "slots_late": "slots decided late",
    "slots_fallback": "the stand-in scheduler decided",
}
_CONSEQUENCES = {
    "drone_lost": "nothing was heard from it",
    "slots_missed": "no schedule was made, so every drone was off",
    "slots_late": "drones may have missed their commands",
}
_CAUSES = {
    **{str(kind): words for kind, words in FAULT_WORDS.items()},
    "no_drone_in_reach": "too few drones were in reach",
    "weather": "the light or the weather was too poor",
    "link_or_load": "its drones were losing uploads, or were overloaded",
    "warming_up": "its drones were warming up",
    "max_active": "the drone limit left no place for it",
    "power_cap": "the power cap left no power for it",
    "scheduler": "its drones had not yet been raised",
    "override": "an override held its drones back",
    "drone_unavailable": "a drone that it needs could not be used",
    "short_of_plan": "the schedule expected to meet it, but too little ran or arrived",
}


def of_spell(spell: Spell, clock: SlotClock, site_names: dict[str, str]) -> Event | None:
    """Return the spell as an event, unless it is of a kind that this release lacks."""
    if spell.kind not in _TROUBLES:
        return None
    about = spell.kind.partition("_")[0]
    name = site_names.get(spell.subject, spell.subject) if about == "site" else spell.subject
    return Event(
        id=spell.id(clock),
        time=clock.start_of(spell.first_slot),
        ends_at=None if spell.is_ongoing else clock.start_of(spell.last_slot + 1),
        ongoing=spell.is_ongoing,
        kind=spell.kind,
        summary=_TROUBLES[spell.kind].format(name),
        drone=spell.subject if about == "drone" else None,
        site=spell.subject if about == "site" else None,
        reason=_CAUSES.get(spell.cause, spell.cause) or _CONSEQUENCES.get(spell.kind),
        slots=spell.slots,
    )


def of_entry(entry: AuditEntry, cancellation: AuditEntry | None, now: datetime) -> Event:
    """Return the entry as an event. If it gave an order that was later cancelled, it ended then."""
    ends_at, lasts = None, is_order(entry) and entry.detail.get("kind") != "recall"
    if lasts or cancellation:
        ends_at = _expiry(cancellation) or cancellation.time if cancellation else _expiry(entry)
    change = entry.detail.get("change") or {}
    return Event(
        id=entry.id,
        time=entry.time,
        ends_at=ends_at,
        ongoing=lasts and not cancellation and (ends_at is None or ends_at > now),
        kind=entry.action,
        summary=_summary(entry),
        drone=change.get("drone") or entry.detail.get("drone") or entry.detail.get("scope", {}).get("drone"),
        site=change.get("site"),
        author=entry.author,
        reason=entry.reason,
        cancelled_by=cancellation.author if cancellation else None,
    )


def is_order(entry: AuditEntry) -> bool:
    """Return whether the entry set something that holds for a time, and may be cancelled."""
    return entry.action in ("override_set", "directive_given")


def _summary(entry: AuditEntry) -> str:
    facts = entry.detail
    if not (entry.action.startswith("directive_") and facts.get("kind") in _DIRECTIVES):
        return f"{_ACTIONS.get(entry.action, entry.action.replace('_', ' '))}: {entry.summary}"
    (done, noun), whom = _DIRECTIVES[facts["kind"]], str(Scope(**facts["scope"]))
    if launch := facts.get("launch"):
        whom = f"the sortie of {facts['drone']} at {datetime.fromisoformat(launch).astimezone(UTC):%FT%TZ}"
    if entry.action == "directive_cancelled":
        return f"{noun} undone: {whom}"
    if facts["kind"] == "recall":
        return f"{done}: {whom} ({len(facts['sorties'])} in the air)"
    return f"{done}: {whom}{', assuming calm' if facts.get('assume_calm') else ''}"


def _expiry(entry: AuditEntry) -> datetime | None:
    text = entry.detail.get("expires_at")
    return datetime.fromisoformat(text) if text else None
