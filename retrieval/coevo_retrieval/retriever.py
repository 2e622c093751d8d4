"""The one way in: a query goes to the folders and the web, and the best passages come back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.extract_text import read_file
from coevo_retrieval.findings import Dropped, Findings, Passage, SourceResult
from coevo_retrieval.leak_filter import LeakFilter
from coevo_retrieval.passages import rank
from coevo_retrieval.web import Web

PASSAGES = 8


@dataclass(frozen=True)
class Folder:
    path: Path
    trusted: bool = False
    """Not filtered. For what roles may see anyway."""

    def read(self, leaks: LeakFilter) -> SourceResult:
        name = self.path.resolve().name
        try:
            paths = list(_walk(self.path))
        except OSError as error:
            return SourceResult(problems=(f"{name}/: {error.strerror or 'cannot be read'}",))
        pages, dropped = [], []
        for path in paths:
            # Roles see addresses, and need not learn where the folder lies on the host.
            relative = path.relative_to(self.path).as_posix()
            address = f"{name}/{relative}".encode(errors="replace").decode()
            try:
                document = read_file(path)
            except RetrievalError as error:
                dropped.append(Dropped(address=address, reason=str(error), kind="unread"))
                continue
            if not self.trusted and (reason := leaks.address(address) or leaks.document(document)):
                dropped.append(Dropped(address=address, reason=reason))
            else:
                pages.append(Passage(address=address, title=document.title, text=document.text))
        return SourceResult(tuple(pages), tuple(dropped), () if paths else (f"{name}/: empty",))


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
        return [folder.read(self.leak_filter) for folder in self.folders]


def _walk(folder: Path) -> Iterator[Path]:
    """Links are passed over: one could lead from a trusted folder to the hidden tests."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.is_symlink():
            continue
        if path.is_dir():
            yield from _walk(path)
        elif path.is_file():
            yield path
