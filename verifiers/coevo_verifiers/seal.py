"""An oracle made of salted hashes, so that no expected output is on disk."""

import hashlib
import secrets
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BaseModel, Field, field_validator

from coevo_verifiers.normal_form import canonical

_FORMAT = 1


class Seal(BaseModel, frozen=True, extra="forbid"):
    """Stored as JSON in a task's tests, under the name `oracle.SEAL_FILE`."""

    format: int = _FORMAT
    """Fixes the normal forms and the cost of the hash."""
    salt: str = Field(pattern=r"^[0-9a-f]{32}$")
    files: dict[str, Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]] = Field(min_length=1)
    """Hashes by path in the sandbox, which is absolute or relative to the working folder."""

    @field_validator("format")
    @classmethod
    def _known(cls, value: int) -> int:
        if value != _FORMAT:
            raise ValueError(f"this version of coevo reads seals of format {_FORMAT}. Upgrade, or seal again")
        return value

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> Self:
        salt = secrets.token_hex(16)
        return cls(salt=salt, files={path: _hash(salt, path, files[path]) for path in sorted(files)})

    def score(self, files: Mapping[str, bytes]) -> float:
        """The share of sealed files that match. Paths are spelt as in `self.files`; others are ignored."""
        found = {path: _hash(self.salt, path, files[path]) for path in self.files if path in files}
        return len(found.items() & self.files.items()) / len(self.files)


def _hash(salt: str, path: str, data: bytes) -> str:
    """The path is in the salt, so that a seal does not show which files are equal."""
    content = hashlib.sha256(canonical(path, data)).digest()
    return hashlib.scrypt(content, salt=f"{salt}{path}".encode(), n=1 << 14, r=8, p=1, dklen=32).hex()
