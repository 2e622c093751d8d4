"""Which addresses belong to a benchmark, a mirror or a fork. Opens no connection."""

import re
from collections.abc import Iterable
from urllib.parse import unquote_plus

from coevo_retrieval.words import plain, words

BENCHMARKS = re.compile(
    r"""
      skills?[\W_]?bench(?!mark) | terminal[\W_]?bench(?!mark) | co[\W_]?evo[\W_]?skills?
    | (?<![a-z0-9])t-?bench(?![a-z]) | benchflow | laude[\W_]?institute
    | harbor[\W_]?(framework|datasets?|tasks?|benchmarks?)
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A fork keeps its repository's name. The container registry of the same name is no benchmark.
_HARBOR_FORK = re.compile(
    r"(github|githubusercontent|gitlab|gitee|codeberg|huggingface|deepwiki|jsdelivr)\.\w+"
    r"(/repos|/datasets|/gh)?/(?!goharbor/)[^/]+/harbor(\.git)?([/?#@]|$)"
)


def phrase(text: str, between: str = r"[\W_]*") -> str:
    """A pattern for the words of `text`, as whole words."""
    parts = words(text)
    return rf"(?<![^\W_]){between.join(map(re.escape, parts))}(?![^\W_])" if parts else "(?!)"


class AddressRules:
    def __init__(self, names: Iterable[str], terms: Iterable[str], blocked: Iterable[str]) -> None:
        # A task's name alone is often its subject, as in /wiki/Bank_reconciliation.
        self._task_folders = [
            re.compile(rf"\btasks?/{slug}|{slug}/(tests|solution|environment|instruction\.md|task\.toml)\b")
            for slug in (phrase(name, "[-_]") for name in names)
        ]
        self._terms = {term: re.compile(phrase(term)) for term in terms}
        # Anywhere in the address, since an archive or a reader puts the original after its own.
        self._blocked = {
            entry: re.compile(rf"(?<![\w-]){re.escape(bare)}(?![\w-])")
            for entry in blocked
            if (bare := re.sub(r"^(\w+://)?(www\.|\*\.)?", "", _readable(entry)).strip("/ "))
        }

    def refusal(self, url: str) -> str | None:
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


def _readable(url: str) -> str:
    # Twice, for an address that is carried in another's query.
    return plain(unquote_plus(unquote_plus(url))).casefold()
