"""cgrdqn status: the replicas that are running, and the drones that are faulty."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from cgrdqn.errors import NotFoundError
from cgrdqn_cli.remote import LOCAL_URL, UrlOption, connect
from cgrdqn_cli.terminal import JsonFlag, print_json, print_rows, results

if TYPE_CHECKING:
    from cgrdqn.client.operator import Client


def status(url: UrlOption = LOCAL_URL, as_json: JsonFlag = False) -> None:
    """Show each replica, with its policy and the fleets that it decides for, and each faulty drone."""
    from cgrdqn.protocol.policies import ReplicaList

    client = connect(url)
    found, faults = client.get("/v1/replicas", ReplicaList), list(_faults(client))
    if as_json:
        print_json(found.model_dump(mode="json") | {"faults": faults})
    else:
        rows = ([replica.id, replica.policy, ", ".join(replica.fleets) or None] for replica in found.replicas)
        print_rows(["replica", "policy", "fleets"], rows)
        results.print()
        print_rows(["fleet", "drone", "fault", "why"], ([*f.values()] for f in faults), "No drone is faulty.")


def _faults(client: "Client") -> Iterator[dict[str, str]]:
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.answers import DroneList, FleetList

    for fleet in client.get("/v1/fleets", FleetList).fleets:
        with suppress(NotFoundError):  # It may have been deleted meanwhile.
            found = client.get(f"{fleet_path(fleet)}/drones", DroneList)
            faults = {d.id: d.faults for d in found.drones} | {d.id: d.faults for d in found.unreported}
            for drone, own in faults.items():
                yield from ({"fleet": fleet, "drone": drone} | fault.model_dump() for fault in own)
