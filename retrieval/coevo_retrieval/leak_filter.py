"""The leak filter: what may be asked, where, and what may be read. Its reasons are for the person alone."""

import re
from collections.abc import Collection
from pathlib import Path

from coevo_retrieval.blocked_addresses import AddressRules, phrase
from coevo_retrieval.errors import UnreadableError
from coevo_retrieval.extract_text import Document, read_file
from coevo_retrieval.fingerprints import CANARY_NOTICE, Fingerprints, shingles
from coevo_retrieval.query_scrubbing import Scrubber
from coevo_retrieval.words import plain, unescaped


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
        self._addresses = AddressRules(names, blocked_terms, blocked_addresses)
        self._terms = {term: re.compile(phrase(term)) for term in blocked_terms}
        self._guarded = {
            "the instruction": Fingerprints.of([instruction]),
            "the hidden tests or solution": hidden,
        }

    def query(self, text: str) -> str:
        """What is safe to send. It may be nothing."""
        return self._scrubber.scrub(text)

    def address(self, url: str) -> str | None:
        """Why the address is refused, if it is."""
        return self._addresses.refusal(url)

    def page(self, text: str) -> str | None:
        """Why the text is dropped, if it is. The reason never quotes it."""
        folded = plain(unescaped(text)).casefold()
        if CANARY_NOTICE.search(folded) or any(f.has_canary_in(text) for f in self._guarded.values()):
            return "holds a benchmark's canary"
        page = shingles(text)
        for what, fingerprints in self._guarded.items():
            if shared := fingerprints.overlap(page):
                return f"overlaps {what} ({shared} shingles)"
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
