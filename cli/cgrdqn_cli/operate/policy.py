"""cgrdqn policy: checking a policy, swapping it in on every replica, and rolling it back."""

import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError, UnavailableError
from cgrdqn_cli.remote import LOCAL_URL, ReasonOption, UrlOption, checked, connect
from cgrdqn_cli.terminal import JsonFlag, local, notes, print_model, print_rows, results

if TYPE_CHECKING:
    from cgrdqn.client.operator import Client
    from cgrdqn.protocol.policies import KeptPolicy, PolicyCheck, PolicyList

app = typer.Typer(help="Check a policy, swap it in on every replica, or roll it back.", no_args_is_help=True)

FileArgument = Annotated[Path, typer.Argument(help="A policy file from `cgrdqn train`.", metavar="FILE")]
_PATIENCE_S = 10


@app.command()
def check(file: FileArgument, as_json: JsonFlag = False) -> None:
    """Run here the trial that the service runs on a new policy."""
    from cgrdqn.evaluation.policy_check import check_policy
    from cgrdqn.scheduling.policy import Policy

    found = check_policy(Policy(file))
    print_model(found) if as_json else results.print(_verdict(found), soft_wrap=True)
    if found.failures:
        raise typer.Exit(1)


@app.command()
def add(file: FileArgument, url: UrlOption = LOCAL_URL, as_json: JsonFlag = False) -> None:
    """Have the service check a policy and keep it, for replays or for use later."""
    kept = _add(connect(url), file)
    print_model(kept) if as_json else results.print(_verdict(kept), soft_wrap=True)


@app.command()
def use(
    policy: Annotated[
        str, typer.Argument(help="A file, or a kept policy's digest.", metavar="FILE_OR_DIGEST")
    ],
    reason: ReasonOption,
    despite_check: Annotated[bool, typer.Option("--despite-check", help="Even if its trial fails.")] = False,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Check a policy, then swap it in on every replica."""
    from cgrdqn.protocol.policies import DIGEST_PATTERN, PolicyList, UsePolicy

    client, digest = connect(url), policy
    if not re.fullmatch(DIGEST_PATTERN, policy):
        kept = _add(client, Path(policy))
        notes.print(_verdict(kept), soft_wrap=True)
        digest = kept.digest
    request = checked(UsePolicy, digest=digest, reason=reason, despite_check=despite_check)
    _await_replicas(client, client.repeatable("POST", "/v1/policies/use", request, PolicyList), as_json)


@app.command()
def rollback(reason: ReasonOption, url: UrlOption = LOCAL_URL, as_json: JsonFlag = False) -> None:
    """Return every replica to the policy that was in use before."""
    from cgrdqn.protocol.policies import PolicyList, RollBack

    client = connect(url)
    request = checked(RollBack, reason=reason, from_digest=client.get("/v1/policies", PolicyList).in_use)
    _await_replicas(client, client.once("POST", "/v1/policies/rollback", request, PolicyList), as_json)


@app.command("list")
def list_policies(url: UrlOption = LOCAL_URL, as_json: JsonFlag = False) -> None:
    """Show the policies that the service keeps."""
    from cgrdqn.protocol.policies import PolicyList

    listed = connect(url).get("/v1/policies", PolicyList)
    if as_json:
        print_model(listed)
        return
    rows = []
    for kept in listed.policies:
        in_use, verdict = "yes" if kept.digest == listed.in_use else "", "; ".join(kept.failures) or "passed"
        rows.append([kept.digest, in_use, local(kept.added_at), kept.added_by, verdict])
    print_rows(["policy", "in use", "added", "by", "check"], rows, "The service keeps no policy.")
    if not listed.in_use:
        results.print("Each replica uses its own policy file. `cgrdqn status` shows which.")


@app.command()
def remove(digest: str, url: UrlOption = LOCAL_URL, as_json: JsonFlag = False) -> None:
    """Drop a policy that is not in use. It can then be neither replayed nor rolled back to."""
    from cgrdqn.protocol.policies import DIGEST_PATTERN, PolicyList

    if not re.fullmatch(DIGEST_PATTERN, digest):
        raise InputError("give a digest as `cgrdqn policy list` shows it")
    listed = connect(url).once("DELETE", f"/v1/policies/{digest}", None, PolicyList)
    print_model(listed) if as_json else results.print(f"Removed policy {digest}.")


def _add(client: "Client", file: Path) -> "KeptPolicy":
    from cgrdqn.files import read_bytes
    from cgrdqn.protocol.policies import MAX_POLICY_BYTES, KeptPolicy

    content = read_bytes(file, MAX_POLICY_BYTES)
    notes.print("The service is checking it.")
    try:
        return client.once("POST", "/v1/policies", content, KeptPolicy, timeout_s=600)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _verdict(found: "PolicyCheck") -> str:
    return (
        f"Policy {found.digest} {'failed' if found.failures else 'passed'}. "
        f"Over {found.slots} trial slots it met {found.met_share:.1%} of sites on {found.sensing_wh:.1f} Wh, "
        f"and myopic {found.myopic_met_share:.1%} on {found.myopic_sensing_wh:.1f} Wh."
    )


def _await_replicas(client: "Client", listed: "PolicyList", as_json: bool) -> None:
    from cgrdqn.protocol.policies import ReplicaList

    deadline_s = time.monotonic() + _PATIENCE_S
    while True:
        time.sleep(0.6)  # Two heartbeats: one for a replica to load the policy, one to report it.
        replicas = client.get("/v1/replicas", ReplicaList).replicas
        behind = [replica.id for replica in replicas if listed.in_use not in (None, replica.policy)]
        if not behind:
            break
        if time.monotonic() > deadline_s:
            raise UnavailableError(f"it is set, but not taken up by {', '.join(behind)}. See their logs")
    if as_json:
        print_model(listed)
    else:
        print_rows(["replica", "policy"], ([replica.id, replica.policy] for replica in replicas))
