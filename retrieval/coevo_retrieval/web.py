"""Asking the engines and reading the pages that they name, through the filter and the cache."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from coevo_retrieval.cache import Cache, Search
from coevo_retrieval.errors import PrivateAddressError, RefusedError, RetrievalError
from coevo_retrieval.extract import MAX_TITLE_CHARACTERS, Document, read_document
from coevo_retrieval.fetch import Download, Permit, fetch
from coevo_retrieval.findings import Dropped, Haul, Passage
from coevo_retrieval.leaks import LeakFilter
from coevo_retrieval.queries import normalise
from coevo_retrieval.robots import DisallowedError, Robots
from coevo_retrieval.sources import Engine, Hit

SIDE_BY_SIDE = 8

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Limits:
    pages: int = 8
    """From each engine."""
    passages: int = 8
    page_seconds: float = 20
    seconds: float = 60
    """For all that one look-up does on the network. The engines may take half."""


@dataclass(frozen=True)
class Web:
    engines: Sequence[Engine]
    leak_filter: LeakFilter
    cache: Cache
    limits: Limits
    allow_private: bool
    offline: bool
    _turns: dict[str, threading.Lock] = field(default_factory=dict)
    _robots: Robots = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "_robots", Robots(partial(self._fetch, seconds=self.limits.page_seconds / 2))
        )

    def gather(self, sent: str) -> Haul:
        # A query that two threads ask at once is sent once, so both get what a replay will get.
        with self._turns.setdefault(normalise(sent), threading.Lock()):
            if (search := self.cache.search(sent)) and (self.offline or not search.has_failed):
                return self._recall(search)
            if not self.engines:
                return Haul()
            if self.offline:
                return Haul(problems=("the web: offline, and this query is not in the cache",))
            return self._search(sent)

    def _recall(self, search: Search) -> Haul:
        """Filtered again, since the lists or the hidden files may have changed."""
        pages, dropped, problems = [], list(search.dropped), list(search.problems)
        kept = [(address, self.cache.page(address)) for address in search.pages]
        for address, page in (*kept, *((snippet.address, snippet) for snippet in search.snippets)):
            if page is None:
                problems.append("the web: a page is missing from the cache")
            elif reason := self.leak_filter.address(address) or self._verdict(page):
                dropped.append(Dropped(address=address, reason=reason))
                self.cache.forget_page(address)
            else:
                pages.append(page)
        if gone := {entry.address for entry in dropped[len(search.dropped) :]}:
            rest = {
                "pages": tuple(address for address in search.pages if address not in gone),
                "snippets": tuple(snippet for snippet in search.snippets if snippet.address not in gone),
            }
            self.cache.keep_search(search.model_copy(update={**rest, "dropped": tuple(dropped)}))
        return Haul(tuple(pages), tuple(dropped), tuple(dict.fromkeys(problems)))

    def _search(self, sent: str) -> Haul:
        deadline = time.monotonic() + self.limits.seconds
        hits, problems = self._ask(sent)
        pages: dict[str, Passage] = {}
        snippets, dropped = [], []
        visits = _side_by_side(self._visit, hits, deadline - time.monotonic())
        for hit, visit in zip(hits, visits, strict=True):
            outcome = visit.result() if visit else self._unread(hit, "the look-up ran out of time")
            if isinstance(outcome, Passage):
                pages[hit.address] = outcome
                self.cache.keep_page(hit.address, outcome)
            else:
                dropped.append(outcome)
                if outcome.kind == "unread" and hit.snippet:
                    snippets.append(_snippet(hit))
        search = Search(
            sent=sent,
            pages=tuple(pages),
            snippets=tuple(snippets),
            dropped=tuple(dropped),
            problems=tuple(problems),
        )
        self.cache.keep_search(search)
        return Haul((*pages.values(), *snippets), search.dropped, search.problems)

    def _ask(self, sent: str) -> tuple[list[Hit], list[str]]:
        hits: dict[str, Hit] = {}
        problems = []
        seconds = self.limits.seconds / 2
        answers = _side_by_side(lambda engine: engine.search(sent, self.limits.pages), self.engines, seconds)
        for engine, answer in zip(self.engines, answers, strict=True):
            if answer is None:
                problems.append(f"{engine.name}: no answer within {seconds:g} s")
            elif isinstance(error := answer.exception(), RetrievalError):
                problems.append(f"{engine.name}: {error}")
            elif not answer.result():
                problems.append(f"{engine.name}: no results")
            else:
                for hit in answer.result():
                    hits.setdefault(hit.address, hit)
        return list(hits.values()), problems

    def _visit(self, hit: Hit) -> Passage | Dropped:
        if reason := self._verdict(_snippet(hit)):
            return Dropped(address=hit.address, reason=reason)
        try:
            if page := self.cache.page(hit.address):
                if not self._verdict(page):
                    return page
                self.cache.forget_page(hit.address)
            return self._read(hit)
        except RefusedError as error:
            return Dropped(address=hit.address, reason=str(error))
        except DisallowedError as error:
            return Dropped(address=hit.address, reason=str(error), kind="robots")
        except PrivateAddressError as error:
            return Dropped(address=hit.address, reason=str(error), kind="private")
        except RetrievalError as error:
            return Dropped(address=hit.address, reason=str(error), kind="unread")

    def _fetch(self, address: str, seconds: float, permit: Permit | None = None) -> Download:
        refuse = self.leak_filter.address
        return fetch(address, refuse=refuse, allow_private=self.allow_private, seconds=seconds, permit=permit)

    def _read(self, hit: Hit) -> Passage | Dropped:
        download = self._fetch(hit.address, self.limits.page_seconds, self._robots.require_allowed)
        name = unquote(urlsplit(download.address).path)
        document = read_document(
            download.data, name=name, media_type=download.media_type, charset=download.charset
        )
        if reason := self.leak_filter.document(document):
            return Dropped(address=hit.address, reason=reason)
        if not document.text:
            return Dropped(address=hit.address, reason="has no text", kind="unread")
        return Passage(address=download.address, title=document.title, text=document.text)

    def _unread(self, hit: Hit, why: str) -> Dropped:
        """A visit that never finished cannot vouch for its snippet."""
        reason = self._verdict(_snippet(hit))
        return Dropped(address=hit.address, reason=reason or why, kind="leak" if reason else "unread")

    def _verdict(self, page: Passage) -> str | None:
        document = Document(page.title, page.text)
        return self.leak_filter.address(page.address) or self.leak_filter.document(document)


def _snippet(hit: Hit) -> Passage:
    return Passage(address=hit.address, title=hit.title[:MAX_TITLE_CHARACTERS], text=hit.snippet)


def _side_by_side(
    work: Callable[[_Item], _Result], items: Sequence[_Item], seconds: float
) -> list[Future[_Result] | None]:
    """In the order of `items`, with None for what was not done in time."""
    pool = ThreadPoolExecutor(SIDE_BY_SIDE)
    try:
        futures = [pool.submit(work, item) for item in items]
        done, _ = wait(futures, timeout=seconds)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return [future if future in done else None for future in futures]
