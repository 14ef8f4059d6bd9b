"""`gatecell keys`. These work on the store, so they need neither a server nor a key."""

import time
from typing import Annotated

import typer

from gatecell.cli import terminal
from gatecell.cli.options import STATE, Json, State, StoreConfig, duration, parsed_by
from gatecell.cli.state import reading, write
from gatecell.config.base import check_name
from gatecell.credentials import keys
from gatecell.credentials.keys import Principal, Role
from gatecell.store.audit import chain
from gatecell.store.keys import KeyRow, every
from gatecell.store.transaction import Transaction
from gatecell.units import DAY

app = typer.Typer(no_args_is_help=True)

_LONGEST_LIFE = 36500 * DAY


@app.command()
def create(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            callback=parsed_by(check_name),
            help="For a caller, its entry under `callers:`.",
        ),
    ],
    role: Annotated[Role, typer.Option(help="What the key may do.")],
    expires: Annotated[float | None, duration("--expires", "Its lifetime, such as 30d.")] = None,
    state: State = STATE,
    config: StoreConfig = None,
) -> None:
    """Make an API key and print it. It cannot be shown again."""
    if expires is not None and not 0 < expires <= _LONGEST_LIFE:
        raise typer.BadParameter("--expires takes a time above zero and within 100 years.")
    print(
        write(
            state, config, lambda tx: keys.create(tx, Principal(name, role), expires), create=True
        )
    )


@app.command("list")
def list_keys(state: State = STATE, config: StoreConfig = None, as_json: Json = False) -> None:
    """List API keys by id, never the keys themselves."""
    with reading(state, config) as tx:
        described = [_describe(row) for row in every(tx)]
    if as_json:
        terminal.print_json(described)
        return
    headings = ("id", "name", "role", "created", "expires", "status")
    terminal.table(headings, ([*row.values()] for row in described), empty="There are no keys.")


@app.command()
def revoke(
    which: Annotated[str, typer.Argument(metavar="NAME_OR_ID")],
    state: State = STATE,
    config: StoreConfig = None,
) -> None:
    """Revoke one key, or every key of a name. A running server refuses it at once."""
    for row in write(state, config, lambda tx: keys.revoke(tx, which)):
        terminal.say(f"Revoked key {row.id} of {row.name}.")


@app.command()
def rotate_signing(state: State = STATE, config: StoreConfig = None) -> None:
    """Sign call tokens with the next key. Tokens that are in use stay valid."""
    from gatecell.credentials.tokens import Issuer

    def rotate(tx: Transaction) -> float:
        starts = Issuer.of(tx).rotate()
        chain.append(tx, chain.Kind.KEY, chain.About(), "rotated", signs_from=starts)
        return starts

    starts = write(state, config, rotate)
    if starts <= time.time():
        terminal.say("The next key signs from now on.")
    else:
        terminal.say(f"The next key signs from {terminal.moment(starts)}, when verifiers know it.")


def _describe(row: KeyRow) -> dict[str, str | None]:
    expired = row.expires is not None and row.expires <= time.time()
    return {
        "id": row.id,
        "name": row.name,
        "role": row.role,
        "created": terminal.moment(row.created),
        "expires": terminal.moment(row.expires) if row.expires else None,
        "status": "revoked" if row.revoked else "expired" if expired else "active",
    }
