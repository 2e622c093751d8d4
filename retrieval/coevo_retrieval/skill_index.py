"""Which skills suit a task, whether any is good enough, and which could be taken for each other.

SQLite's full-text search makes a shortlist. Its scores depend on the other skills, so no fixed threshold
would suit them: the shortlist is scored again, by cosine.
"""

import json
import math
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from filelock import FileLock

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.similarity import TermVector, cosine, max_cosine, term_vector, unit

VERSION = 2
"""Raise it when the tables change, or the vector that a text has."""
LABEL_TIMES = 5
EXTRA_TIMES = 0.15
MAX_EXTRA_CHARACTERS = 30_000
SHORTLIST = 100
FITS = 0.25
ALIKE = 0.6
"""Skills for neighbouring jobs, or for one job with different tools, come just below it."""
ALIKE_NAMESAKES = 0.4
COPIED = 0.8

_SCHEMA = f"""
CREATE TABLE state AS SELECT NULL AS stamp;
CREATE TABLE skills (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, vectors BLOB NOT NULL);
CREATE VIRTUAL TABLE texts USING fts5(text, tokenize = "ascii tokenchars '_.'");
CREATE VIRTUAL TABLE terms USING fts5vocab(texts, row);
PRAGMA user_version = {VERSION};
"""
_NOT_THE_FILES_FAULT = ("BUSY", "CANTOPEN", "FULL", "INTERRUPT", "IOERR", "LOCKED", "PERM", "READONLY")

T = TypeVar("T")


class OutdatedError(Exception):
    """Has `with_index` start again from an empty index."""


@dataclass(frozen=True)
class SkillText:
    name: str
    description: str
    body: str
    extra: str = ""
    """The text of the skill's other files."""


@dataclass(frozen=True)
class Match:
    name: str
    score: float
    """From 0 to 1."""
    fits: bool
    """Good enough to use."""


class _Vectors(NamedTuple):
    whole: TermVector
    label: TermVector
    """Of the name and description alone."""


@dataclass(frozen=True)
class SkillIndex:
    db: sqlite3.Connection

    @property
    def stamp(self) -> str | None:
        """What it was last updated to."""
        stamp: str | None = self.db.execute("SELECT stamp FROM state").fetchone()[0]
        return stamp

    def update(self, stamp: str, changed: Iterable[tuple[str, SkillText | None]]) -> None:
        """All of it or none. A name without a text is removed."""
        with self.db:
            for name, skill in changed:
                for (key,) in self.db.execute("SELECT id FROM skills WHERE name = ?", [name]).fetchall():
                    self.db.execute("DELETE FROM texts WHERE rowid = ?", [key])
                    self.db.execute("DELETE FROM skills WHERE id = ?", [key])
                if skill:
                    self._add(name, skill)
            self.db.execute("UPDATE state SET stamp = ?", [stamp])

    def search(self, text: str, limit: int) -> list[Match]:
        """Best first. A skill that shares no term with the text is left out."""
        asked = self._favouring_rare_terms(term_vector((text, 1)))
        shortlist = self._shortlist(asked, SHORTLIST + limit)
        scores = {name: _score(asked, vectors.whole) for name, vectors in shortlist.items()}
        return [Match(name, scores[name], scores[name] >= FITS) for name in _best_first(scores)[:limit]]

    def look_alikes(self, name: str) -> list[str]:
        """Those that seem to do the same job, the most alike first."""
        if not (row := self.db.execute("SELECT vectors FROM skills WHERE name = ?", [name]).fetchone()):
            return []
        own = _unpack(row[0])
        shortlist = self._shortlist(own.whole, SHORTLIST) | self._shortlist(own.label, SHORTLIST)
        scores = {other: _overlap(own, vectors) for other, vectors in shortlist.items() if other != name}
        return [other for other in _best_first(scores) if scores[other] >= _threshold(name, other)]

    def _add(self, name: str, skill: SkillText) -> None:
        label, extra = f"{skill.name}\n{skill.description}", skill.extra[:MAX_EXTRA_CHARACTERS]
        whole = term_vector((label, LABEL_TIMES), (skill.body, 1), (extra, EXTRA_TIMES))
        packed = zlib.compress(json.dumps(_Vectors(whole, term_vector((label, 1)))).encode())
        key = self.db.execute("INSERT INTO skills VALUES (NULL, ?, ?)", [name, packed]).lastrowid
        # Full-text search knows no weights, only how often a term occurs.
        text = "".join(f"{term} " * math.ceil(20 * weight) for term, weight in whole.items())
        self.db.execute("INSERT INTO texts (rowid, text) VALUES (?, ?)", [key, text])

    def _favouring_rare_terms(self, asked: TermVector) -> TermVector:
        """A term that no skill has counts as rare, so it lowers every score."""
        size = max(self.db.execute("SELECT count(*) FROM skills").fetchone()[0], 1)
        query = "SELECT term, doc FROM terms WHERE term IN (SELECT value FROM json_each(?))"
        holders = dict(self.db.execute(query, [json.dumps(list(asked))]))
        return unit({term: asked[term] * math.log1p(size / holders.get(term, 1)) for term in asked})

    def _shortlist(self, asked: TermVector, count: int) -> dict[str, _Vectors]:
        best = "SELECT rowid FROM texts WHERE text MATCH ? ORDER BY rank LIMIT ?"
        any_term = " OR ".join(f'"{term}"' for term in asked) or '""'
        rows = self.db.execute(f"SELECT name, vectors FROM skills WHERE id IN ({best})", [any_term, count])
        return {name: _unpack(packed) for name, packed in rows}


def with_index(file: Path, use: Callable[[SkillIndex], T]) -> T:
    """The file is only a cache. If it is damaged or outdated, `use` is called again on an empty one."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        # Users take turns, because SQLite's own locks do not make it safe to replace a file.
        with FileLock(f"{file}.lock"):
            try:
                with closing(sqlite3.connect(file)) as db:
                    if db.execute("PRAGMA user_version").fetchone() == (VERSION,):
                        return use(SkillIndex(db))
            except (sqlite3.DatabaseError, zlib.error, OutdatedError) as error:
                if any(cause in getattr(error, "sqlite_errorname", "") for cause in _NOT_THE_FILES_FAULT):
                    raise
            for each in (file, Path(f"{file}-journal")):
                each.unlink(missing_ok=True)
            with closing(sqlite3.connect(file)) as db:
                db.executescript(_SCHEMA)
                return use(SkillIndex(db))
    except (sqlite3.DatabaseError, OSError) as error:
        raise RetrievalError(f"{file}: cannot use this cache: {error}.") from error


def _unpack(packed: bytes) -> _Vectors:
    return _Vectors(*json.loads(zlib.decompress(packed)))


def _overlap(one: _Vectors, other: _Vectors) -> float:
    """A copied text or a copied description is enough by itself."""
    both = cosine(one.whole, other.whole), cosine(one.label, other.label)
    return max(both) if max(both) >= COPIED else sum(both) / 2


def _threshold(name: str, other: str) -> float:
    """Namesakes differ only in a number or an ending, as `report` and `reports-2` do."""
    return ALIKE_NAMESAKES if term_vector((name, 1)).keys() == term_vector((other, 1)).keys() else ALIKE


def _score(asked: TermVector, offered: TermVector) -> float:
    """Three words cannot cover a skill. Half of that handicap is made up, so FITS suits any length."""
    return round(cosine(asked, offered) / math.sqrt(max_cosine(asked, offered)), 4)


def _best_first(scores: dict[str, float]) -> list[str]:
    return sorted(scores, key=lambda name: (-scores[name], name))
