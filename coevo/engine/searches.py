"""A run's searches. Each is sent once, and is on record with what was dropped, which no role is shown."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from coevo.errors import InputError, UnavailableError
from coevo.files import digest
from coevo.roles.sources import Answer
from coevo.runs.folder import SEARCHES, RunFolder, load, save
from coevo.settings import Settings
from coevo.task.model import Task
from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.findings import Findings
from coevo_retrieval.queries import normalise

if TYPE_CHECKING:
    from coevo_retrieval.sources import Source


class Searches:
    def __init__(self, task: Task, settings: Settings, run: RunFolder) -> None:
        # Late, since these take a second, and many runs search nothing.
        from coevo.task.leaks import leak_filter
        from coevo_retrieval.library import Library

        self._folder = run.searches
        self._cap = settings.max_searches
        replay = settings.replay
        self._recorded = replay and (replay if replay.is_dir() else replay.parent) / SEARCHES
        self._filter = leak_filter(task, settings)
        self._library = Library(
            _sources(task, settings),
            self._filter,
            run.search_cache,
            settings.allow_private,
            offline=bool(replay),
        )
        self._turns: dict[str, threading.Lock] = {}

    def look_up(self, query: str) -> Answer | None:
        name = digest(normalise(self._filter.query(query) or query))[:16] + ".json"
        file = self._folder / name
        with self._turns.setdefault(name, threading.Lock()):
            if not file.exists():
                if len(list(self._folder.glob("*.json"))) >= self._cap:
                    return None
                save(file, self._find(query, name))
        findings = load(file, Findings)
        return Answer(findings.passages, findings.problems)

    def _find(self, query: str, name: str) -> Findings:
        if self._recorded and (self._recorded / name).exists():
            return load(self._recorded / name, Findings)
        try:
            return self._library.look_up(query)
        except RetrievalError as error:
            raise UnavailableError(str(error)) from error


def on_record(folder: Path) -> list[Findings]:
    return [load(file, Findings) for file in sorted(folder.glob("*.json"))]


def _sources(task: Task, settings: Settings) -> Iterator["Source"]:
    from coevo_retrieval.sources import Ddgs, Folder, SearXNG

    if settings.search:
        try:
            yield SearXNG(settings.searxng) if settings.searxng else Ddgs(settings.ddgs_backend)
        except RetrievalError as error:
            raise InputError(str(error)) from error
    if task.docs:
        yield Folder(task.docs, trusted=True)
    yield from map(Folder, settings.docs)
