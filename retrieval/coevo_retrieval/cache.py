"""What the web answered, as JSON files, so that a resumed or replayed run needs no network."""

import hashlib
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.findings import Dropped, Passage
from coevo_retrieval.queries import normalise

_Entry = TypeVar("_Entry", bound=BaseModel)


class Search(BaseModel):
    sent: str
    pages: tuple[str, ...]
    """Addresses as the engines gave them. Each has a file of its own, which searches share."""
    snippets: tuple[Passage, ...]
    dropped: tuple[Dropped, ...]
    problems: tuple[str, ...]

    @property
    def has_failed(self) -> bool:
        return any(map(is_failure, self.problems))


def is_failure(problem: str) -> bool:
    """Of an engine's problem. To find nothing is an answer, and asking again would not change it."""
    return not problem.endswith(": no results")


@dataclass(frozen=True)
class Cache:
    folder: Path

    def search(self, sent: str) -> Search | None:
        return _read(self._path("searches", normalise(sent)), Search)

    def keep_search(self, search: Search) -> None:
        _write(self._path("searches", normalise(search.sent)), search)

    def page(self, address: str) -> Passage | None:
        return _read(self._path("pages", address), Passage)

    def keep_page(self, address: str, page: Passage) -> None:
        _write(self._path("pages", address), page)

    def forget_page(self, address: str) -> None:
        self._path("pages", address).unlink(missing_ok=True)

    def _path(self, kind: str, key: str) -> Path:
        return self.folder / kind / f"{hashlib.sha256(key.encode()).hexdigest()[:20]}.json"


def _read(path: Path, model: type[_Entry]) -> _Entry | None:
    try:
        return model.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def _write(path: Path, entry: BaseModel) -> None:
    # Two threads may write the same page, and a kill must not leave half of one.
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(entry.model_dump_json(indent=2) + "\n", encoding="utf-8")
        partial.replace(path)
    except OSError as error:
        raise RetrievalError(f"{path.parent}: cannot write the search cache: {error.strerror}.") from error
