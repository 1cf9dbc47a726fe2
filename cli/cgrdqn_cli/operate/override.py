"""cgrdqn override: steering a fleet by hand, for a while."""

import secrets
import sys
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from cgrdqn_cli.remote import LOCAL_URL, FleetOption, ReasonOption, UrlOption, checked, connect, seconds
from cgrdqn_cli.terminal import JsonFlag, local, notes, print_line, print_model, print_rows

if TYPE_CHECKING:
    from cgrdqn.protocol.overrides import RankedOverride

app = typer.Typer(
    help="Steer a fleet by hand. Every override has a reason and an expiry.", no_args_is_help=True
)

ForOption = Annotated[int, typer.Option("--for", parser=seconds, metavar="30m", help="How long it holds.")]
DroneArgument = Annotated[str, typer.Argument(help="The drone's id.")]


@app.command()
def on(
    drone: DroneArgument,
    fleet: FleetOption,
    life_s: ForOption,
    reason: ReasonOption,
    level: Annotated[int, typer.Option(min=1, max=3)] = 3,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Force a drone on. Refused if that would break the drone limit, the power cap or the battery reserve."""
    _set(url, fleet, life_s, reason, as_json, kind="drone", drone=drone, level=level)


@app.command()
def off(
    drone: DroneArgument,
    fleet: FleetOption,
    life_s: ForOption,
    reason: ReasonOption,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Force a drone off."""
    _set(url, fleet, life_s, reason, as_json, kind="drone", drone=drone, level=0)


@app.command()
def release(
    drone: DroneArgument,
    fleet: FleetOption,
    life_s: ForOption,
    reason: ReasonOption,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Free the place of a drone that a bridge has lost. Do so only when you know that it is not sensing."""
    _set(url, fleet, life_s, reason, as_json, kind="release", drone=drone)


@app.command()
def priority(
    site: Annotated[str, typer.Argument(help="The site's id.")],
    fleet: FleetOption,
    life_s: ForOption,
    reason: ReasonOption,
    to: Annotated[float, typer.Option(help="Its priority meanwhile. A usual site's is 1.")] = 100,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Raise a site's priority, as for an incident."""
    _set(url, fleet, life_s, reason, as_json, kind="priority", site=site, priority=to)


@app.command()
def pause(
    fleet: FleetOption,
    life_s: ForOption,
    reason: ReasonOption,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Switch every drone's sensors off. Cancel the override to resume early."""
    _set(url, fleet, life_s, reason, as_json, kind="pause")


@app.command()
def limits(
    fleet: FleetOption,
    life_s: ForOption,
    reason: ReasonOption,
    max_active: Annotated[int | None, typer.Option(help="The most drones sensing at once.")] = None,
    max_power_w: Annotated[float | None, typer.Option(help="The cap on sensing power.")] = None,
    min_accuracy: Annotated[
        float | None, typer.Option(help="A site is met at this share, such as 0.9.")
    ] = None,
    battery_reserve_pct: Annotated[float | None, typer.Option(help="No drone senses under this.")] = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Change some of the fleet's limits. The others stay as they are."""
    sensing = {"max_active": max_active, "min_accuracy": min_accuracy}
    power = {"max_power_w": max_power_w, "battery_reserve_pct": battery_reserve_pct}
    _set(url, fleet, life_s, reason, as_json, kind="limits", **sensing, **power)


@app.command()
def weather(
    fleet: FleetOption,
    life_s: ForOption,
    reason: ReasonOption,
    visibility_m: Annotated[float | None, typer.Option(help="Fog is about 200.")] = None,
    precipitation_mm_h: Annotated[float | None, typer.Option(help="Steady rain is about 5.")] = None,
    wind_m_s: Annotated[float | None, typer.Option(help="The mean at 10 m.")] = None,
    gust_m_s: Annotated[float | None, typer.Option(help="Gusts at 10 m.")] = None,
    temperature_c: Annotated[float | None, typer.Option(help="The air's temperature.")] = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Change some of the weather. The rest stays as it is reported."""
    air = {"visibility_m": visibility_m, "precipitation_mm_h": precipitation_mm_h}
    aloft = {"wind_m_s": wind_m_s, "gust_m_s": gust_m_s, "temperature_c": temperature_c}
    _set(url, fleet, life_s, reason, as_json, kind="weather", weather=air | aloft)


@app.command("list")
def list_overrides(fleet: FleetOption, url: UrlOption = LOCAL_URL, as_json: JsonFlag = False) -> None:
    """Show the overrides in force."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.overrides import OverrideList

    found = connect(url).get(f"{fleet_path(fleet)}/overrides", OverrideList)
    if as_json:
        print_model(found)
    else:
        rows = (
            [o.id, o.summary, local(o.expires_at), _state(o), o.author, o.reason] for o in found.overrides
        )
        print_rows(["id", "override", "expires", "state", "by", "reason"], rows, "No override is in force.")


@app.command()
def cancel(
    override_id: Annotated[str, typer.Argument(help="As `override list` shows it.", metavar="ID")],
    fleet: FleetOption,
    reason: Annotated[str | None, typer.Option(help="Why, for the audit log.")] = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """End an override early."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.overrides import Override

    path = f"{fleet_path(fleet)}/overrides/{quote(override_id, safe='').replace('.', '%2E')}"
    ended = connect(url).repeatable("DELETE", path, None, Override, reason=reason)
    if as_json:
        print_model(ended)
    else:
        print_line(f"{ended.summary}: ends at {local(ended.expires_at)}.")


def _state(override: "RankedOverride") -> str:
    if override.cancelled_by:
        return f"cancelled by {override.cancelled_by}"
    if not override.outranked_by:
        return "in force"
    return f"{'partly ' * override.partly_outranked}outranked by {', '.join(override.outranked_by)}"


def _set(url: str, fleet: str, life_s: int, reason: str, as_json: bool, **change: object) -> None:
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.overrides import MadeOverride, OverrideRequest, Warnings

    request = checked(
        OverrideRequest, change=change, reason=reason, expires_in_s=life_s, id=secrets.token_hex(4)
    )
    client, path, confirmed = connect(url), f"{fleet_path(fleet)}/overrides", []
    is_watched = sys.stdin.isatty() and sys.stderr.isatty()
    if is_watched and (confirmed := client.repeatable("POST", f"{path}/preview", request, Warnings).warnings):
        _warn(confirmed)
        typer.confirm("Set it anyway?", abort=True, err=True)
    made = client.repeatable("POST", path, request, MadeOverride)
    _warn([warning for warning in made.warnings if warning not in confirmed])
    if as_json:
        print_model(made)
    else:
        span = f"from slot {made.from_slot} until {local(made.expires_at)}"
        print_line(f"Override {made.id}: {made.summary}, {span}.")


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        print_line(f"Warning: {warning}.", notes)
