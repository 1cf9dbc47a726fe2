"""cgrdqn register: a scenario's sites and drones, as a live fleet on a running service."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO
from urllib.parse import urlsplit

import typer

from cgrdqn.errors import CgrdqnError, ConflictError, InputError, NotFoundError
from cgrdqn.files import drop_unfinished_line
from cgrdqn_cli.options import ScenarioOption, SchedulerOption
from cgrdqn_cli.remote import LOCAL_URL, FleetOption, UrlOption, connect
from cgrdqn_cli.terminal import JsonFlag, print_json, print_line, progress_bar

if TYPE_CHECKING:
    from cgrdqn.client.operator import Client
    from cgrdqn.model.zones import Zone
    from cgrdqn.protocol.fleets import FleetSpec
    from cgrdqn.world.scenario import Scenario

_LEAST_DEGREE_M = 110_000
_SAME_JUNCTION_M = 20


def register(
    scenario: ScenarioOption,
    fleet: FleetOption,
    tokens: Annotated[
        Path | None, typer.Option(help="Issue a token for each drone into this new file.", metavar="FILE.csv")
    ] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="Mark the fleet so that `cgrdqn simulate` may fly it.")
    ] = False,
    scheduler: SchedulerOption = "cgr-dqn",
    timezone: Annotated[
        str | None,
        typer.Option(help="The zone of the sites' typical days. Default: by position.", metavar="ZONE"),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a fleet of this id that differs.")] = False,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Register a scenario's sites and drones as a live fleet. It takes an admin's token."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.fleets import FleetStatus
    from cgrdqn.world.scenario import load_scenario

    path, client = fleet_path(fleet), connect(url)
    spec = _spec(load_scenario(scenario), scheduler, simulated, timezone)
    with _new_private_file(tokens) if tokens else nullcontext() as token_file:
        try:
            earlier = client.get(path, FleetStatus).spec
            spec = _with_earlier_legs(spec, earlier)
            outcome = _change(fleet, earlier, spec, force)
        except NotFoundError:
            outcome = "created"
        if outcome != "unchanged":
            client.repeatable("PUT", path, spec, FleetStatus)
        if token_file:
            _issue(client, fleet, spec, token_file, f"{tokens}")

    parts = urlsplit(url)
    shown_url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/")  # No password.
    console = f"{shown_url}/console/#fleet={fleet}"
    if as_json:
        counts = {"sites": len(spec.sites), "drones": len(spec.drones)}
        facts = {"simulated": simulated, "tokens": tokens and str(tokens), "console": console}
        print_json({"fleet": fleet, "outcome": outcome, **counts, **facts})
        return
    lines = [
        f"{'Simulated' if simulated else 'Live'} fleet {fleet} {outcome}: "
        f"{len(spec.sites):,} site{'s' * (len(spec.sites) > 1)}, "
        f"{len(spec.drones):,} drone{'s' * (len(spec.drones) > 1)} expected."
    ]
    if tokens:
        lines.append(f"Each drone's token is in {tokens}, which only you can read. There is no other copy.")
    if spec.docks and not simulated:
        lines.append(
            f"`cgrdqn sorties --fleet {fleet}` shows its plan. Nothing launches until it is released."
        )
    lines.append(f"Console: {console}")
    for line in (*lines, _next_step(scenario, fleet, shown_url, simulated, bool(tokens))):
        print_line(line)


def _spec(scenario: "Scenario", scheduler: str, simulated: bool, timezone: str | None) -> "FleetSpec":
    """Return the fleet's spec. A grid is laid out with seed 0, which is also `simulate`'s default."""
    from cgrdqn.inputs.tables.zones import zone_named
    from cgrdqn.world.world import World
    from cgrdqn_drones.specs import fleet_spec

    spec = fleet_spec(World(scenario, seed=0), scheduler, stepped=False)
    zone = zone_named(timezone) if timezone else spec.timezone
    return spec.model_copy(update={"simulated": simulated, "timezone": zone, "zones": _zones_in_reach(spec)})


def _zones_in_reach(spec: "FleetSpec") -> tuple["Zone", ...]:
    """Return the zones that a drone could get to, since a whole country's would not fit in a request."""
    import numpy as np

    if not (airframe := spec.airframe):
        return ()
    out_s = 3_600 * airframe.battery_wh / airframe.hover_power_w
    reach_deg = (airframe.link_m or airframe.cruise_m_s * out_s) / _LEAST_DEGREE_M
    docks = np.array([(dock.lon, dock.lat) for dock in spec.docks])
    polemost = np.radians(min(89.9, np.abs(docks[:, 1]).max() + reach_deg))
    margin = reach_deg / np.array([np.cos(polemost), 1])
    low, high = docks.min(axis=0) - margin, docks.max(axis=0) + margin

    def is_near(zone: "Zone") -> bool:
        outline = np.array(zone.rings[0])
        turns = ([0, 0], [360, 0], [-360, 0])
        return any(
            (outline.min(axis=0) + t <= high).all() and (outline.max(axis=0) + t >= low).all() for t in turns
        )

    return tuple(filter(is_near, spec.zones))


def _with_earlier_legs(spec: "FleetSpec", earlier: "FleetSpec") -> "FleetSpec":
    """Return the spec, with the legs that a site has now wherever it gives none and has not moved it away."""
    import numpy as np

    from cgrdqn.model.plane import on_plane

    before, sites = {site.id: site for site in earlier.sites}, list(spec.sites)
    for at, site in enumerate(sites):
        if not site.legs and (old := before.get(site.id)):
            moved_m = abs(on_plane(old, np.array([(site.lat, site.lon)]))[0])
            if moved_m <= _SAME_JUNCTION_M:
                sites[at] = site.model_copy(update={"legs": old.legs})
    return spec.model_copy(update={"sites": tuple(sites)})


def _change(fleet: str, earlier: "FleetSpec", spec: "FleetSpec", force: bool) -> str:
    differing = [name for name, value in spec if value != getattr(earlier, name)]
    if not differing:
        return "unchanged"
    if spec.simulated and not earlier.simulated:
        raise ConflictError(f"fleet {fleet} is a real one, so it cannot become simulated. Choose another id")
    if fixed := [name for name in differing if name in ("slot_s", "stepped")]:
        raise ConflictError(f"fleet {fleet} exists, and its {fixed[0]} cannot change. Choose another id")
    if not force:
        raise ConflictError(
            f"fleet {fleet} exists and differs in {', '.join(differing)}. Add --force to replace it"
        )
    return "replaced"


@contextmanager
def _new_private_file(path: Path) -> Iterator[TextIO]:
    """Create a file that only its owner can read. Call it first, so that every token issued is saved."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise InputError(f"{path} exists, and may hold the only copy of tokens. Name a new file") from None
    try:
        with os.fdopen(descriptor, "w", buffering=1, encoding="utf-8", newline="") as file:
            yield file
    finally:
        drop_unfinished_line(path)
        if not path.stat().st_size:
            path.unlink()


def _issue(client: "Client", fleet: str, spec: "FleetSpec", file: TextIO, file_name: str) -> None:
    """Issue a token for each drone, and write each at once, so that a later failure loses none."""
    from cgrdqn.protocol.access import IssuedToken, TokenRequest
    from cgrdqn.protocol.tables import Table, csv_lines

    written = 0
    with progress_bar() as bar:
        for drone in bar.track(spec.drones, description="tokens"):
            request = TokenRequest(name=drone.id, role="drone", fleet=fleet, drone=drone.id)
            try:
                # Retrying waits out a 429. After a lost reply it leaves, at worst, one unused token.
                issued = client.repeatable("POST", "/v1/tokens", request, IssuedToken)
            except CgrdqnError as error:
                kept = f"{file_name} holds the first {written:,}" if written else "none was issued"
                raise type(error)(f"{error}. The fleet is registered, but of its tokens {kept}") from None
            row = (fleet, drone.id, issued.id, issued.token)
            header, line = csv_lines(Table(("fleet", "drone", "token_id", "token"), [row]))
            file.write(line if written else header + line)
            written += 1


def _next_step(scenario: str, fleet: str, url: str, simulated: bool, has_tokens: bool) -> str:
    if simulated:
        words = ["cgrdqn", "simulate", "--url", url, "--fleet", fleet, "--scenario", scenario]
        return f"Next, fly it: {shlex.join(words)}"
    if has_tokens:
        return (
            "Next, give each drone its token and the client in docs/reference/api.md. It joins by reporting."
        )
    return "Next, run this again with --tokens FILE.csv. A drone joins with its first report under its token."
