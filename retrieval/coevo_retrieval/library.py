"""The one way in: a query goes to every source, and the best passages come back."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from coevo_retrieval.cache import Cache, is_failure
from coevo_retrieval.findings import Findings, Haul
from coevo_retrieval.folders import read_folder
from coevo_retrieval.leaks import LeakFilter
from coevo_retrieval.ranking import rank
from coevo_retrieval.sources import Folder, Source
from coevo_retrieval.web import Limits, Web


class Library:
    """Threads may share one."""

    def __init__(
        self,
        sources: Iterable[Source],
        leak_filter: LeakFilter,
        cache: Path,
        allow_private: bool = False,
        offline: bool = False,
        limits: Limits | None = None,
    ) -> None:
        sources = tuple(sources)
        engines = [source for source in sources if not isinstance(source, Folder)]
        self._folders = [source for source in sources if isinstance(source, Folder)]
        self._leak_filter = leak_filter
        self._limits = limits or Limits()
        self._web = Web(engines, leak_filter, Cache(cache), self._limits, allow_private, offline)

    def look_up(self, query: str) -> Findings:
        """A source that fails is a problem in the findings. Only a cache that cannot be written raises."""
        sent = self._leak_filter.query(query)
        unsent = Haul(problems=("the web: not searched. Ask about the subject in other words",))
        hauls = [*self._local, self._web.gather(sent) if sent or not self._web.engines else unsent]
        return Findings(
            query=query,
            sent=sent,
            # Ranking never leaves the machine, so it may use the words that the engines were not given.
            passages=rank(query, (page for haul in hauls for page in haul.pages), self._limits.passages),
            dropped=tuple(entry for haul in hauls for entry in haul.dropped),
            problems=tuple(problem for haul in hauls for problem in haul.problems),
        )

    def has_failed(self, findings: Findings) -> bool:
        """Whether an engine gave no answer, so that another look-up may find more."""
        engines = tuple(f"{engine.name}: " for engine in self._web.engines)
        return any(problem.startswith(engines) and is_failure(problem) for problem in findings.problems)

    @cached_property
    def _local(self) -> list[Haul]:
        return [read_folder(folder, self._leak_filter) for folder in self._folders]
