"""cgrdqn status: the replicas that are running."""

from cgrdqn_cli.remote import LOCAL_URL, UrlOption, connect
from cgrdqn_cli.terminal import JsonFlag, print_model, print_rows


def status(url: UrlOption = LOCAL_URL, as_json: JsonFlag = False) -> None:
    """Show each replica, its policy, and the fleets that it decides for."""
    from cgrdqn.protocol.policies import ReplicaList

    found = connect(url).get("/v1/replicas", ReplicaList)
    if as_json:
        print_model(found)
    else:
        rows = ([replica.id, replica.policy, ", ".join(replica.fleets) or None] for replica in found.replicas)
        print_rows(["replica", "policy", "fleets"], rows)
