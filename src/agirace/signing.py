"""Tell what this user's agirace wrote from what came with someone else's folder."""

import hmac
import os
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path


def signature(*parts: object) -> str:
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return hmac.digest(_secret(home / "agirace" / "secret"), ascii(parts).encode(), "sha256").hex()[:32]


@cache
def _secret(path: Path) -> bytes:
    """Where none can be stored, signatures last as long as the process."""
    fresh = secrets.token_bytes(32)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError), path.open("xb") as file:
            file.write(fresh)
        return path.read_bytes() or fresh
    return fresh
