"""Search engines: each gives a snippet of every page that it finds, or raises RetrievalError."""

from dataclasses import dataclass

from ddgs import DDGS
from ddgs.engines import ENGINES
from ddgs.exceptions import DDGSException, TimeoutException
from pydantic import BaseModel, ValidationError
from yarl import URL

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.extract_text import MAX_TITLE_CHARACTERS
from coevo_retrieval.fetch import fetch
from coevo_retrieval.findings import Passage

SEARCH_SECONDS = 10


@dataclass(frozen=True)
class Ddgs:
    backend: str = "auto"
    name = "ddgs"

    def __post_init__(self) -> None:
        # Given a name that it does not know, ddgs would send the query to every engine.
        known = {"auto", *ENGINES["text"]}
        if not known.issuperset(map(str.strip, self.backend.split(","))):
            raise RetrievalError(f"ddgs has no backend {self.backend!r}. Use {', '.join(sorted(known))}.")

    def search(self, query: str, limit: int) -> list[Passage]:
        try:
            results = DDGS(timeout=SEARCH_SECONDS).text(query, backend=self.backend, max_results=limit)
        except TimeoutException as error:
            raise RetrievalError(f"no answer within {SEARCH_SECONDS} s") from error
        except DDGSException as error:
            if "No results found" in str(error):
                raise RetrievalError("no results, or rate-limited: it reports both alike") from error
            raise RetrievalError("down or unreachable") from error
        return [_hit(result["href"], result["title"], result["body"]) for result in results]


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

    def search(self, query: str, limit: int) -> list[Passage]:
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
        return [_hit(r.url, r.title or "", r.content or "") for r in answer.results if r.url][:limit]


def _hit(address: str, title: str, snippet: str) -> Passage:
    return Passage(address=address, title=title[:MAX_TITLE_CHARACTERS], text=snippet)
