"""Where to look: search engines, which name pages, and folders, which hold them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ddgs import DDGS
from ddgs.engines import ENGINES
from ddgs.exceptions import DDGSException, TimeoutException
from pydantic import BaseModel, ValidationError
from yarl import URL

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.fetch import fetch

SEARCH_SECONDS = 10


@dataclass(frozen=True)
class Hit:
    address: str
    title: str
    snippet: str


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    def search(self, query: str, limit: int) -> list[Hit]:
        """Raises RetrievalError if the engine gave no answer."""


@dataclass(frozen=True)
class Ddgs:
    backend: str = "auto"
    name = "ddgs"

    def __post_init__(self) -> None:
        # Given a name that it does not know, ddgs would send the query to every engine.
        known = {"auto", *ENGINES["text"]}
        if not known.issuperset(map(str.strip, self.backend.split(","))):
            raise RetrievalError(f"ddgs has no backend {self.backend!r}. Use {', '.join(sorted(known))}.")

    def search(self, query: str, limit: int) -> list[Hit]:
        try:
            results = DDGS(timeout=SEARCH_SECONDS).text(query, backend=self.backend, max_results=limit)
        except TimeoutException as error:
            raise RetrievalError(f"no answer within {SEARCH_SECONDS} s") from error
        except DDGSException as error:
            if "No results found" in str(error):
                raise RetrievalError("no results, or rate-limited: it reports both alike") from error
            raise RetrievalError("down or unreachable") from error
        return [Hit(result["href"], result["title"], result["body"]) for result in results]


class _Result(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _Answer(BaseModel):
    results: list[_Result]
    unresponsive_engines: list[object] = []


@dataclass(frozen=True)
class SearXNG:
    address: str
    name = "SearXNG"

    def __post_init__(self) -> None:
        try:
            url = URL(self.address)
        except ValueError:
            url = URL()
        if url.scheme not in {"http", "https"} or not url.host:
            raise RetrievalError(f"{self.address!r} is not a SearXNG address. Use one like http://host:8080.")

    def search(self, query: str, limit: int) -> list[Hit]:
        base = URL(self.address)
        url = base.with_path(base.path.rstrip("/").removesuffix("/search") + "/search")
        download = fetch(
            str(url.with_query({**base.query, "q": query, "format": "json"})),
            # The user vouched for this host, private or not, and for no other.
            refuse=lambda hop: None if URL(hop).host == base.host else "another host",
            allow_private=True,
            seconds=SEARCH_SECONDS,
        )
        try:
            answer = _Answer.model_validate_json(download.data)
        except ValidationError as error:
            raise RetrievalError("its answer is not SearXNG's JSON. Check the address") from error
        if not answer.results and answer.unresponsive_engines:
            raise RetrievalError("no results, and some of its engines are down or rate-limited")
        return [Hit(r.url, r.title or "", r.content or "") for r in answer.results if r.url][:limit]


@dataclass(frozen=True)
class Folder:
    path: Path
    trusted: bool = False
    """Not filtered. For what roles may see anyway."""

    @property
    def name(self) -> str:
        return self.path.resolve().name

    def files(self) -> list[Path]:
        """Links are passed over: one could lead from a trusted folder to the hidden tests."""
        try:
            return list(_walk(self.path))
        except OSError as error:
            raise RetrievalError(error.strerror or "cannot be read") from error


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.is_symlink():
            continue
        if path.is_dir():
            yield from _walk(path)
        elif path.is_file():
            yield path


Source = Engine | Folder
