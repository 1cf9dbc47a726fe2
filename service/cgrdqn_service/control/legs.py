"""Changing one site's legs, and nothing else in its fleet's spec."""

from cgrdqn.counting.legs import directions, layout_of
from cgrdqn.errors import BusyError, ConflictError, InputError, NotFoundError
from cgrdqn.inputs.site_legs import legs_problem
from cgrdqn.model.site import FURTHEST_LEG_M, SHORTEST_LEG_M, WatchedSite
from cgrdqn.protocol.access import Principal
from cgrdqn.protocol.counting.legs import LegsChange, LegsSet
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.store import Store

_ATTEMPTS = 50


async def set_legs(store: Store, fleet_id: str, site_id: str, change: LegsChange, by: Principal) -> LegsSet:
    for _ in range(_ATTEMPTS):
        fleet = await store.fleets.get(fleet_id)
        if site_id not in fleet.definition.site_ids:
            raise NotFoundError("no such site in this fleet")
        at = [site.id for site in fleet.spec.sites].index(site_id)
        sites = list(fleet.spec.sites)
        if sites[at].legs == change.legs:
            return LegsSet(legs=fleet.counted_sites[at].legs, warnings=[])
        if change.replaces not in (None, sites[at].legs):
            raise ConflictError(
                "someone else has changed this site's legs meanwhile; start again from theirs"
            )
        site = sites[at] = sites[at].model_copy(update={"legs": change.legs})
        if site.legs:
            _check(site)
        summary = f"{site.name or site.id}, {len(site.legs) or 'proposed'} legs"
        legs, before = ([leg.model_dump() for leg in each.legs] for each in (site, fleet.counted_sites[at]))
        entry = await store.audit.entry(
            by, "legs_set", summary, change.reason, change={"site": site_id, "legs": legs}, before=before
        )
        spec = fleet.spec.model_copy(update={"sites": tuple(sites)})
        if await store.fleets.amend(fleet, spec, entry):
            after = fleet.with_legs_in_force(site)
            return LegsSet(legs=after.legs, warnings=_warnings(fleet, fleet.counted_sites[at], after))
    raise BusyError("the fleet kept changing; try again")


def _check(site: WatchedSite) -> None:
    """Raise InputError for legs by which nothing could be counted."""
    if len(site.legs) == 1:
        raise InputError("a site needs two legs at least, or none to have them proposed")
    layout = layout_of(site)
    for number, (point, outward) in enumerate(zip(layout.point, layout.outward, strict=True), 1):
        if not SHORTEST_LEG_M <= abs(point) <= FURTHEST_LEG_M:
            raise InputError(
                f"leg {number} must reach {SHORTEST_LEG_M} to {FURTHEST_LEG_M:,} m from its site"
            )
        if (point / outward).real <= 0:
            raise InputError(f"leg {number} must lead away from its site")
    if problem := legs_problem(site, site.legs):
        raise InputError(f"the site {problem}")


def _warnings(fleet: Fleet, before: WatchedSite, after: WatchedSite) -> list[str]:
    warnings, kept = [], directions(after)
    if not after.legs:
        warnings.append("the site has no legs until tracks show some, and its counts wait for that")
    elif gone := [approach for approach, exit in directions(before) if (approach, exit) not in kept]:
        warnings.append(
            f"no leg is now called {' or '.join(gone)}. What was counted there stays in the tables and "
            "totals, but not in the diagram"
        )
    if fleet.spec.docks:
        warnings.append("the sorties are planned again, and none launches until that is done")
    return warnings
