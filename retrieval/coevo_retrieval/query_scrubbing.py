"""What may not leave the machine in a query."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from coevo_retrieval.fingerprints import BENCHMARKS, CANARY_NOTICE, GUID
from coevo_retrieval.words import phrase, plain, words

LONG_RUN = 8
"""This many words in a row from the instruction would find its copies."""
MAX_QUERY_CHARACTERS = 400

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[^\W\d]{2,}")
_KEY = re.compile(
    r"""
      \b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|hf|xox[abprs])[-_][\w-]{16,}
    | \b(?:AKIA|ASIA|AIza|eyJ)[\w.-]{12,}
    | (?<![A-Za-z0-9])(?=(?:[A-Za-z]*\d){3})[A-Za-z0-9]{20,}
    """,
    re.VERBOSE,
)
_SECRET_NAME = r"(?:password|passwd|secret|token|(?:api|access|secret|private)[_-]?key)"
_ASSIGNED_SECRET = re.compile(rf"""(?i){_SECRET_NAME}["']?[ \t]*[:=][ \t]*["']?(?P<value>[^\s"',;]{{6,}})""")
_URL_PASSWORD = re.compile(r"://[^\s/:@]+:(?P<value>[^\s/@]+)@")
_SECRETS = (_EMAIL, _KEY, _ASSIGNED_SECRET, _URL_PASSWORD, GUID)

_ACCOUNT = re.compile(
    r"""
      \b[A-Z]{2}\d{2}(?:\ [A-Z0-9]{4}){2,7}(?:\ [A-Z0-9]{1,3})?\b
    | \b\d{4}(?:[ -]\d{4}){3}\b
    | \b\d{3}-\d{2}-\d{4}\b
    | (?:\(\d{3}\)\ ?|\b\d{3}[.-])\d{3}[.-]\d{4}\b
    | \+\d{1,3}(?:[ -]\d{2,6}){2,5}\b
    | \b\d{1,3}(?:\.\d{1,3}){3}\b
    | (?<![\w.])\d{6,}(?!\w|\.\d)
    """,
    re.VERBOSE,
)
_ID = re.compile(r"(?<![\w-])[A-Za-z]+(?:[-_][A-Za-z]+){0,2}[-_]?\d{3}[\w-]*")
# These look like ids, but are just what one searches for.
_STANDARDS = "iso|iec|ieee|rfc|pep|cve|cwe|sha|aes|rsa|epsg|cp|windows|u?int|float|ansi|astm|din|en|rs|mt"
_STANDARD = re.compile(rf"({_STANDARDS})[-_]?\d", re.IGNORECASE)
_PATH = re.compile(
    r"""
      (?<![^\s"'`(\[=,])(?:~|\.{1,2}|\$\w+)?/[\w.]
    | \b[a-z]:\\ | file://
    | (?<![^\s"'`(\[=,])[\w-]+(?:[/\\][\w.-]+)*[/\\][\w-]+\.[a-z]\w{0,6}\b
    | \w\.(?:[ct]sv|xls[xm]?|docx|pptx|jsonl|parquet|np[yz])\b
    | \b(?:test_outputs?\.py|solve\.(?:sh|py)|instruction\.md|task\.toml)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
_BANG = re.compile(r"(?<!\S)!+\w")
"""Engines take `!name` as an order to pass the query to another site."""


def normalise(query: str) -> str:
    """Equal for queries that differ only in case, punctuation, order or repeated words."""
    languages = re.findall(r"\b\w(?:\+\+|#)", query.casefold())  # C, C++ and C# are not one word
    return " ".join(sorted({*words(query), *languages}))


def private_values(texts: Iterable[str]) -> frozenset[str]:
    """E-mail addresses, keys, passwords, account and telephone numbers, and ids. Not people's names."""
    values: set[str] = set()
    for text in texts:
        for pattern in (*_SECRETS, _ACCOUNT):
            values.update(found[found.lastgroup or 0] for found in pattern.finditer(text))
        values.update(value for value in _ID.findall(text) if not _STANDARD.match(value))
    return frozenset(values)


class Scrubber:
    def __init__(
        self, instruction: str, names: Iterable[str], private: Iterable[str], terms: Iterable[str]
    ) -> None:
        told = words(instruction)
        # "bank-reconciliation" names a task; "bank reconciliation", or a word of the instruction, a subject.
        slugs = [phrase(name, "[-_]") for name in (*names, "harbor") if name.casefold() not in told]
        listed = [re.compile(pattern, re.IGNORECASE) for pattern in (*slugs, *map(phrase, terms))]
        self._patterns = (BENCHMARKS, CANARY_NOTICE, _PATH, _BANG, *_SECRETS, *listed)
        self._runs = {tuple(told[start : start + LONG_RUN]) for start in range(len(told) - LONG_RUN + 1)}
        # Inputs can hold too many values for one pattern. Joined, they match however they are spaced.
        self._private = {"".join(words(value)) for value in private} - {""}
        self._longest_private = max(map(len, self._private), default=0)

    def scrub(self, query: str) -> str:
        pieces = plain("".join(c if c.isprintable() else " " for c in plain(query))).split()
        ends = accumulate(len(piece) + 1 for piece in pieces)
        pieces = [piece for piece, end in zip(pieces, ends, strict=True) if end <= MAX_QUERY_CHARACTERS]
        # Taking a piece out can bring together the halves of something else.
        while unsafe := {*self._matching(pieces), *self._quoting(pieces)}:
            pieces = [piece for index, piece in enumerate(pieces) if index not in unsafe]
        return " ".join(pieces) if any(map(words, pieces)) else ""

    def _matching(self, pieces: Sequence[str]) -> Iterator[int]:
        text = " ".join(pieces)
        for pattern in self._patterns:
            for found in pattern.finditer(text):
                yield from range(text.count(" ", 0, found.start()), text.count(" ", 0, found.end() - 1) + 1)

    def _quoting(self, pieces: Sequence[str]) -> Iterator[int]:
        owners = [index for index, piece in enumerate(pieces) for _ in words(piece)]
        said = [word for piece in pieces for word in words(piece)]
        for start in range(len(said)):
            if tuple(said[start : start + LONG_RUN]) in self._runs:
                yield from owners[start : start + LONG_RUN]
            for end, joined in enumerate(accumulate(said[start:]), start + 1):
                if len(joined) > self._longest_private:
                    break
                if joined in self._private:
                    yield from owners[start:end]
