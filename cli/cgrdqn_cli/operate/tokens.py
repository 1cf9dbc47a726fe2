"""cgrdqn token: who may use the service."""

import re
from typing import Annotated, Literal

import typer

from cgrdqn_cli.remote import LOCAL_URL, UrlOption, checked, connect, seconds
from cgrdqn_cli.terminal import JsonFlag, local, notes, print_line, print_model, print_rows

app = typer.Typer(help="Issue, list and revoke tokens. It takes an admin's.", no_args_is_help=True)


@app.command()
def issue(
    name: Annotated[str, typer.Argument(help="Whose it is. The audit log names them as the author.")],
    role: Annotated[Literal["admin", "operator", "viewer", "gateway", "drone"], typer.Option()],
    fleet: Annotated[str | None, typer.Option(help="For a gateway or a drone.")] = None,
    drone: Annotated[str | None, typer.Option(help="The drone's id. Default: NAME.")] = None,
    life_s: Annotated[
        int | None, typer.Option("--for", parser=seconds, metavar="90d", help="Default: until it is revoked.")
    ] = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Print a new token. The service keeps only its hash, so it is shown this once."""
    from cgrdqn.protocol.access import IssuedToken, TokenRequest

    drone = drone or (name if role == "drone" else None)
    request = checked(TokenRequest, name=name, role=role, fleet=fleet, drone=drone, expires_in_s=life_s)
    issued = connect(url).once("POST", "/v1/tokens", request, IssuedToken)
    print_line(f"Issued {role} token {issued.id} to {name}. It is shown this once.", notes)
    if as_json:
        print_model(issued)
    else:
        print_line(issued.token)


@app.command("list")
def list_tokens(url: UrlOption = LOCAL_URL, as_json: JsonFlag = False) -> None:
    """Show who holds tokens."""
    from cgrdqn.protocol.access import TokenList

    found = connect(url).get("/v1/tokens", TokenList)
    if as_json:
        print_model(found)
    else:
        rows = ([t.id, t.role, t.fleet, t.drone, local(t.expires_at), t.name] for t in found.tokens)
        print_rows(["id", "role", "fleet", "drone", "expires", "name"], rows, "No token has been issued.")


@app.command()
def revoke(
    token_id: Annotated[str, typer.Argument(help="As `token list` shows it.", metavar="ID")],
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Revoke a token. When this returns, no replica accepts it."""
    from cgrdqn.errors import InputError
    from cgrdqn.protocol.access import Principal

    if not re.fullmatch("[0-9a-f]{12}|first", token_id):  # A token in a URL may be logged by a proxy.
        raise InputError("give the token's id, as `cgrdqn token list` shows it, and not the token")
    revoked = connect(url).once("DELETE", f"/v1/tokens/{token_id}", None, Principal)
    if as_json:
        print_model(revoked)
    else:
        print_line(f"Revoked {revoked.role} token {revoked.id} of {revoked.name}.")
