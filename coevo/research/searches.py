"""A run's searches. Each is on record with what was dropped, which no role is shown.

One that was answered is never sent again. One that failed is, and does not count towards the cap.
"""

import threading
from pathlib import Path

from coevo.errors import InputError, UnavailableError
from coevo.files import digest
from coevo.roles.search_tool import SearchResult
from coevo.runs.folder import SEARCHES, RunFolder
from coevo.runs.run_cases import given_cases
from coevo.runs.starting_skill import PriorWork
from coevo.settings import Settings
from coevo.skill.files import without_cases
from coevo.store import load, load_if_present, save
from coevo.task.model import Task
from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.findings import Findings
from coevo_retrieval.query_scrubbing import normalise


class Searches:
    def __init__(
        self, task: Task, settings: Settings, run: RunFolder, prior: PriorWork | None = None
    ) -> None:
        # Late, since these take a second, and many runs search nothing.
        from coevo.task.leak_filter import leak_filter
        from coevo_retrieval.retriever import Folder, Retriever
        from coevo_retrieval.search_engines import Ddgs, SearXNG
        from coevo_retrieval.web import Web

        prior, web, replay = prior or PriorWork(), None, settings.replay
        shown = without_cases(prior.skill.candidate.files()) if prior.skill else {}
        leaks = leak_filter(task, settings, given_cases(task, prior, settings.held_out), shown)
        if settings.search:
            try:
                engine = SearXNG(settings.searxng) if settings.searxng else Ddgs(settings.ddgs_backend)
            except RetrievalError as error:
                raise InputError(str(error)) from error
            web = Web(engine, leaks, run.search_cache, settings.allow_private, offline=bool(replay))
        own_docs = [Folder(task.docs, trusted=True)] if task.docs else []
        self._retriever = Retriever(leaks, web, [*own_docs, *map(Folder, settings.docs)])
        self._folder, self._cap = run.searches, settings.max_searches
        self._recorded = replay and (replay if replay.is_dir() else replay.parent) / SEARCHES
        self._locks: dict[str, threading.Lock] = {}

    def look_up(self, query: str) -> SearchResult | None:
        name = digest(normalise(self._retriever.leak_filter.query(query) or query))[:16] + ".json"
        file = self._folder / name
        # A query that two threads ask at once is sent once, so both get what a replay will get.
        with self._locks.setdefault(name, threading.Lock()):
            findings = load_if_present(file, Findings)
            if self._recorded and (self._recorded / name).exists():
                save(file, findings := load(self._recorded / name, Findings))
            elif not (findings and self._is_final(findings)) and self._spent() < self._cap:
                save(file, findings := self._find(query, findings))
        return SearchResult(findings.passages, findings.problems) if findings else None

    def _is_final(self, findings: Findings) -> bool:
        web = self._retriever.web
        return web is None or web.offline or not web.has_failed(findings)

    def _spent(self) -> int:
        return sum(map(self._is_final, on_record(self._folder)))

    def _find(self, query: str, earlier: Findings | None) -> Findings:
        try:
            found = self._retriever.look_up(query)
        except RetrievalError as error:
            raise UnavailableError(str(error)) from error
        # A role may have cited what the folders gave while the engine was down.
        passages = dict.fromkeys((*found.passages, *(earlier.passages if earlier else ())))
        return found.model_copy(update={"passages": tuple(passages)})


def on_record(folder: Path) -> list[Findings]:
    return [load(file, Findings) for file in sorted(folder.glob("*.json"))]
