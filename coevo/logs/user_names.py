"""Whose logs they are. A name serves only to keep one user from outweighing the rest."""

import secrets
import unicodedata

from filelock import FileLock
from platformdirs import user_state_path

from coevo.errors import InputError
from coevo.logs.redaction import redact
from coevo.store import read_text, write_atomically

_LONGEST_NAME = 64


def user_name(typed: str | None) -> str:
    name = _pseudonym() if typed is None else unicodedata.normalize("NFC", " ".join(typed.split()))
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable() or redact(name) != name:
        raise InputError(
            f"--user must be a name of 1 to {_LONGEST_NAME} characters, with no key or path in it."
        )
    return name


def _pseudonym() -> str:
    """Drawn at random, since a hash of a login name is undone by trying names."""
    file = user_state_path("coevo") / "pseudonym"
    try:
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                write_atomically(file, f"user-{secrets.token_hex(4)}\n")
    except OSError as error:
        raise InputError(
            f"{file}: {error.strerror}, so no pseudonym can be kept. Pass --user NAME."
        ) from error
    return read_text(file).strip()
