"""Asking an engine and reading the pages that it names, through the filter and the cache."""

import hashlib
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from pydantic import ValidationError

from coevo_retrieval.errors import RefusedError, RetrievalError
from coevo_retrieval.extract_text import Document, read_document
from coevo_retrieval.fetch import Robots, fetch
from coevo_retrieval.findings import Dropped, Findings, Passage, SourceResult
from coevo_retrieval.leak_filter import LeakFilter
from coevo_retrieval.search_engines import Ddgs, SearXNG

THREADS = 8
_NO_RESULTS = "no results"
"""This is an answer, and asking again would not change it."""

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class _PageCache:
    """The pages that were read, as JSON files, so that none is fetched twice."""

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


@dataclass
class Web:
    engine: Ddgs | SearXNG
    leak_filter: LeakFilter
    cache_folder: Path
    allow_private: bool = False
    offline: bool = False
    pages: int = 8
    page_seconds: float = 20
    seconds: float = 60
    """For all that one search does on the network. The engine may take half."""

    def __post_init__(self) -> None:
        self._cache = _PageCache(self.cache_folder / "pages")
        self._fetch = partial(fetch, refuse=self.leak_filter.address, allow_private=self.allow_private)
        self._robots = Robots(partial(self._fetch, seconds=self.page_seconds / 2))

    def search(self, scrubbed_query: str) -> SourceResult:
        if not scrubbed_query:
            return SourceResult(problems=("the web: not searched. Ask about the subject in other words",))
        if self.offline:
            return SourceResult(problems=("the web: offline, and this query is not in the cache",))
        deadline = time.monotonic() + self.seconds
        try:
            hits = self._ask(scrubbed_query)
        except RetrievalError as error:
            return SourceResult(problems=(f"{self.engine.name}: {error}",))
        return self._visit_all(hits, deadline - time.monotonic())

    def has_failed(self, findings: Findings) -> bool:
        """Whether the engine gave no answer, so that another search may find more."""
        prefix = f"{self.engine.name}: "
        return any(each.startswith(prefix) and each != prefix + _NO_RESULTS for each in findings.problems)

    def _ask(self, query: str) -> list[Passage]:
        [answer] = _in_parallel(partial(self.engine.search, limit=self.pages), [query], self.seconds / 2)
        if answer is None:
            raise RetrievalError(f"no answer within {self.seconds / 2:g} s")
        if not (hits := {hit.address: hit for hit in answer.result()}):
            raise RetrievalError(_NO_RESULTS)
        return list(hits.values())

    def _visit_all(self, hits: list[Passage], seconds: float) -> SourceResult:
        """A hit's snippet stands in for a page that could not be read."""
        pages, snippets, dropped = [], [], []
        for hit, visit in zip(hits, _in_parallel(self._visit, hits, seconds), strict=True):
            try:
                if visit is None:
                    self._require_clean(hit)  # a visit that never finished cannot vouch for its snippet
                    raise RetrievalError("the look-up ran out of time")
                page = visit.result()
            except RetrievalError as error:
                dropped.append(Dropped(address=hit.address, reason=str(error), kind=error.kind))
                if error.kind == "unread" and hit.text:
                    snippets.append(hit)
            else:
                pages.append(page)
                self._cache.put(hit.address, page)
        return SourceResult((*pages, *snippets), tuple(dropped))

    def _visit(self, hit: Passage) -> Passage:
        self._require_clean(hit)
        if cached := self._cache.get(hit.address):
            try:
                return self._require_clean(cached)  # the lists or the hidden files may have changed
            except RefusedError:
                self._cache.remove(hit.address)
        page = self._fetch(hit.address, seconds=self.page_seconds, permit=self._robots.require_allowed)
        name = unquote(urlsplit(page.address).path)
        document = read_document(page.data, name=name, media_type=page.media_type, charset=page.charset)
        if reason := self.leak_filter.document(document):
            raise RefusedError(reason)
        if not document.text:
            raise RetrievalError("has no text")
        return Passage(address=page.address, title=document.title, text=document.text)

    def _require_clean(self, page: Passage) -> Passage:
        document = Document(page.title, page.text)
        if reason := self.leak_filter.address(page.address) or self.leak_filter.document(document):
            raise RefusedError(reason)
        return page


def _in_parallel(work: Callable[[T], R], items: Sequence[T], seconds: float) -> list[Future[R] | None]:
    """In the order of `items`, with None for what was not done in time."""
    pool = ThreadPoolExecutor(THREADS)
    try:
        futures = [pool.submit(work, item) for item in items]
        done, _ = wait(futures, timeout=seconds)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return [future if future in done else None for future in futures]
