"""The one way in: a query goes to the folders and the web, and the best passages come back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from coevo_retrieval.findings import Findings, SourceResult
from coevo_retrieval.folders import Folder, read_folder
from coevo_retrieval.leak_filter import LeakFilter
from coevo_retrieval.passage_ranking import rank
from coevo_retrieval.web import Web

PASSAGES = 8


@dataclass(frozen=True)
class Retriever:
    """Threads may share one."""

    leak_filter: LeakFilter
    web: Web | None
    folders: Sequence[Folder] = ()

    def look_up(self, query: str) -> Findings:
        """A source that fails is a problem in the findings. Only a cache that cannot be written raises."""
        sent = self.leak_filter.query(query)
        results = [*self._local, self.web.search(sent)] if self.web else self._local
        return Findings(
            query=query,
            sent=sent,
            # Ranking never leaves the machine, so it may use the words that the engine was not given.
            passages=rank(query, (page for result in results for page in result.pages), PASSAGES),
            dropped=tuple(entry for result in results for entry in result.dropped),
            problems=tuple(problem for result in results for problem in result.problems),
        )

    @cached_property
    def _local(self) -> list[SourceResult]:
        return [read_folder(folder, self.leak_filter) for folder in self.folders]
