"""A user's data file as bytes, unpacked if it is gzipped, within a stated size."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cgrdqn.errors import InputError

MAX_BYTES = 500_000_000
GZIP = b"\x1f\x8b"


def load(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    over = f"over the limit of {max_bytes // 10**6} MB; keep fewer rows"
    with read_errors():
        if (size := path.stat().st_size) > max_bytes:
            raise InputError(f"it is {over}")
        with path.open("rb") as file:
            if len(data := file.read(size or max_bytes + 1)) > max_bytes:  # A pipe reports no size.
                raise InputError(f"it is {over}")
        if not data.startswith(GZIP):
            return data
        with gzip.open(io.BytesIO(data)) as packed:
            # Seeking keeps nothing, so a small file that unpacks without end takes no memory.
            if packed.seek(max_bytes + 1) > max_bytes:
                raise InputError(f"it unpacks to {over}")
        with gzip.open(io.BytesIO(data)) as packed:
            return packed.read()


@contextmanager
def read_errors() -> Iterator[None]:
    """Turn the errors of reading and unpacking a file into InputError."""
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError("its gzip data is cut short or damaged") from None
    except OSError as error:
        raise InputError(error.strerror or "it cannot be read") from None
