"""The pages that were read, as JSON files, so that none is fetched twice."""

import hashlib
import uuid
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.findings import Passage


@dataclass(frozen=True)
class PageCache:
    folder: Path

    def get(self, address: str) -> Passage | None:
        try:
            return Passage.model_validate_json(self._path(address).read_bytes())
        except (OSError, ValidationError):
            return None

    def put(self, address: str, page: Passage) -> None:
        # Two threads may write the same page, and a kill must not leave half of one.
        partial = self.folder / f".{uuid.uuid4().hex}.partial"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            partial.write_text(page.model_dump_json(indent=2) + "\n", encoding="utf-8")
            partial.replace(self._path(address))
        except OSError as error:
            raise RetrievalError(f"{self.folder}: cannot write this cache: {error.strerror}.") from error

    def remove(self, address: str) -> None:
        self._path(address).unlink(missing_ok=True)

    def _path(self, address: str) -> Path:
        return self.folder / f"{hashlib.sha256(address.encode()).hexdigest()[:20]}.json"
