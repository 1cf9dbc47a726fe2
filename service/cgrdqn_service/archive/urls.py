"""The archive's URL, as people spell it, and how to speak of it without its password."""

from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from cgrdqn.errors import InputError

_POSTGRESQL = ("postgresql", "postgres", "pgsql")
_SPELLING = (
    "the archive's URL must be postgresql://USER:PASSWORD@HOST:PORT/DATABASE or sqlite:///PATH. "
    "In a password, write @ as %40, / as %2F and % as %25"
)


def in_folder(data_dir: Path) -> URL:
    return _sqlite(str(data_dir / "archive.db"))


def parse_url(text: str) -> URL:
    """Return the URL for SQLAlchemy. Any driver that it names is replaced, and a bare path is SQLite's."""
    scheme, is_url, rest = text.strip().removeprefix("jdbc:").partition("://")
    kind = scheme.lower().partition("+")[0]
    if not is_url and scheme and not set(scheme) & set("=@:"):
        return _sqlite(scheme)
    if kind in ("sqlite", "sqlite3") and rest.startswith("/") and rest[1:] not in ("", ":memory:"):
        return _sqlite(rest[1:])
    try:
        url = make_url(f"postgresql+psycopg://{rest}")
    except (ArgumentError, ValueError):  # Its message may quote the password.
        raise InputError(_SPELLING) from None
    # With an @ in it, part of the password may have been read as the host, which messages name.
    if kind not in _POSTGRESQL or (url.password and "@" in rest.partition(":")[2].partition("@")[2]):
        raise InputError(_SPELLING)
    return url


def place_of(url: URL) -> str:
    """Return the URL without its user, password and options."""
    if is_sqlite(url):
        return f"sqlite:///{url.database}"
    return URL.create("postgresql", host=url.host, port=url.port, database=url.database).render_as_string()


def is_sqlite(url: URL) -> bool:
    return url.drivername == "sqlite"


def without_secrets(message: str, url: URL) -> str:
    for secret in (url.password, url.query.get("password"), url.query.get("sslpassword")):
        if secret:
            message = message.replace(str(secret), "***")
    return message


def _sqlite(path: str) -> URL:
    return URL.create("sqlite", database=str(Path(path).expanduser().absolute()))
