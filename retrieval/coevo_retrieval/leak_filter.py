"""The leak filter: what may be asked, where, and what may be read. Its reasons are for the person alone."""

import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote_plus

from coevo_retrieval.errors import UnreadableError
from coevo_retrieval.extract_text import Document, read_file
from coevo_retrieval.fingerprints import BENCHMARKS, CANARY_NOTICE, Fingerprints, shingles
from coevo_retrieval.query_scrubbing import Scrubber
from coevo_retrieval.words import phrase, plain, unescaped

_PREFIX = re.compile(r"^(\w+://)?(www\.|\*\.)?")
_TASK_PARTS = r"(tests|solution|environment|instruction\.md|task\.toml)"
# A fork keeps its repository's name. The container registry of the same name is no benchmark.
_HARBOR_FORK = re.compile(
    r"(github|githubusercontent|gitlab|gitee|codeberg|huggingface|deepwiki|jsdelivr)\.\w+"
    r"(/repos|/datasets|/gh)?/(?!goharbor/)[^/]+/harbor(\.git)?([/?#@]|$)"
)


class LeakFilter:
    def __init__(
        self,
        *,
        instruction: str,
        hidden: Fingerprints,
        names: Collection[str] = (),
        private_values: Collection[str] = (),
        blocked_terms: Collection[str] = (),
        blocked_addresses: Collection[str] = (),
    ) -> None:
        self._scrubber = Scrubber(instruction, names, private_values, blocked_terms)
        self._terms = {term: re.compile(phrase(term)) for term in blocked_terms}
        self._guarded = {"instruction": Fingerprints.of([instruction]), "hidden tests or solution": hidden}
        # A task's name alone is often its subject, as in /wiki/Bank_reconciliation.
        slugs = (phrase(name, "[-_]") for name in names)
        self._task_folders = [re.compile(rf"\btasks?/{slug}|{slug}/{_TASK_PARTS}\b") for slug in slugs]
        # Anywhere in the address, since an archive or a reader puts the original after its own.
        bare = {entry: _PREFIX.sub("", _readable(entry)).strip("/ ") for entry in blocked_addresses}
        self._blocked = {e: re.compile(rf"(?<![\w-]){re.escape(bare[e])}(?![\w-])") for e in bare if bare[e]}

    def query(self, text: str) -> str:
        """What is safe to send. It may be nothing."""
        return self._scrubber.scrub(text)

    def address(self, url: str) -> str | None:
        """Why the address is refused, if it is."""
        address = _readable(url)
        if found := BENCHMARKS.search(address):
            return f"the address names a benchmark ({found[0]})"
        if _HARBOR_FORK.search(address):
            return "the address names a benchmark (harbor)"
        if any(folder.search(address) for folder in self._task_folders):
            return "the address is a folder of this task"
        for entry, pattern in (*self._terms.items(), *self._blocked.items()):
            if pattern.search(address):
                return f"the address is blocked ({entry})"
        return None

    def page(self, text: str) -> str | None:
        """Why the text is dropped, if it is. The reason never quotes it."""
        folded = plain(unescaped(text)).casefold()
        if CANARY_NOTICE.search(folded) or any(f.has_canary_in(text) for f in self._guarded.values()):
            return "holds a benchmark's canary"
        page = shingles(text)
        for what, fingerprints in self._guarded.items():
            if shared := fingerprints.overlap(page):
                return f"overlaps the {what} ({shared} shingles)"
        for term, pattern in self._terms.items():
            if pattern.search(folded):
                return f"holds a blocked term ({term})"
        return None

    def document(self, document: Document) -> str | None:
        views = (document.text, document.title, *document.unshown)
        return next(filter(None, map(self.page, views)), None)

    def file(self, path: Path) -> str | None:
        """The verdict on a page with these bytes. Raises RetrievalError if the file cannot be opened."""
        try:
            return self.document(read_file(path))
        except UnreadableError as error:
            return str(error)


def _readable(url: str) -> str:
    # Twice, for an address that is carried in another's query.
    return plain(unquote_plus(unquote_plus(url))).casefold()
