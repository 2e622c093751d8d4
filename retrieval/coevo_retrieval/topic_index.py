"""Named topics in an SQLite file, arranged so that a look-up reads little of it."""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.topics import Topic

VERSION = 1
"""Raise it when the tables change, or the topic that a text has."""
DEPTH = 300
"""How many holders of a term are read: those in which it weighs most."""

_SCHEMA = f"""
BEGIN;
CREATE TABLE state (stamp TEXT, size INTEGER NOT NULL);
CREATE TABLE entries (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, topics BLOB NOT NULL);
CREATE TABLE terms (term TEXT PRIMARY KEY, holders INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE postings (
    term TEXT, weight INTEGER, entry INTEGER, PRIMARY KEY (term, weight, entry)
) WITHOUT ROWID;
INSERT INTO state VALUES (NULL, 0);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_NOT_THE_FILES_FAULT = ("BUSY", "CANTOPEN", "FULL", "INTERRUPT", "IOERR", "LOCKED", "PERM", "READONLY")


class EmptiedError(RetrievalError):
    """The file was lost or damaged while in use. It now has no stamp, so it can be filled again."""

    def __init__(self, file: Path) -> None:
        super().__init__(f"{file}: this cache was damaged, and is now empty. Try again, and it is rebuilt.")


@dataclass(frozen=True)
class Entry:
    whole: Topic
    label: Topic
    """Of the name and description alone."""


@dataclass(frozen=True)
class TopicIndex:
    db: sqlite3.Connection

    @property
    def stamp(self) -> str | None:
        stamp: str | None = self.db.execute("SELECT stamp FROM state").fetchone()[0]
        return stamp

    @property
    def size(self) -> int:
        return int(self.db.execute("SELECT size FROM state").fetchone()[0])

    def mark(self, stamp: str) -> None:
        self.db.execute("UPDATE state SET stamp = ?", (stamp,))

    def get(self, name: str) -> Entry | None:
        row = self.db.execute("SELECT topics FROM entries WHERE name = ?", (name,)).fetchone()
        return _unpacked(row[0]) if row else None

    def add(self, name: str, entry: Entry) -> None:
        packed = zlib.compress(json.dumps([entry.whole, entry.label]).encode())
        key = self.db.execute("INSERT INTO entries VALUES (NULL, ?, ?)", (name, packed)).lastrowid
        self.db.executemany("INSERT INTO postings VALUES (?, ?, ?)", _postings(entry, key))
        self._count(entry, +1)

    def remove(self, name: str) -> None:
        if row := self.db.execute("SELECT id, topics FROM entries WHERE name = ?", (name,)).fetchone():
            key, packed = row
            entry = _unpacked(packed)
            self.db.execute("DELETE FROM entries WHERE id = ?", (key,))
            self.db.executemany(
                "DELETE FROM postings WHERE term = ? AND weight = ? AND entry = ?", _postings(entry, key)
            )
            self._count(entry, -1)

    def holders(self, term: str) -> int:
        row = self.db.execute("SELECT holders FROM terms WHERE term = ?", (term,)).fetchone()
        return int(row[0]) if row else 0

    def nearest(self, asked: Topic, count: int) -> dict[str, Entry]:
        """A shortlist. With more entries than DEPTH, it can miss one in which every shared term is slight."""
        sums = defaultdict[int, float](float)
        for term, wanted in asked.items():
            for key, weight in self.db.execute(
                "SELECT entry, weight FROM postings WHERE term = ? ORDER BY weight DESC LIMIT ?",
                (term, max(DEPTH, count)),
            ):
                sums[key] += wanted * weight
        best = sorted(sums, key=lambda key: -sums[key])[:count]
        rows = self.db.execute(
            "SELECT name, topics FROM entries WHERE id IN (SELECT value FROM json_each(?))",
            (json.dumps(best),),
        )
        return {name: _unpacked(packed) for name, packed in rows}

    def _count(self, entry: Entry, step: int) -> None:
        self.db.execute("UPDATE state SET size = size + ?", (step,))
        self.db.executemany(
            "INSERT INTO terms VALUES (?, ?)"
            " ON CONFLICT (term) DO UPDATE SET holders = holders + excluded.holders",
            ((term, step) for term in entry.whole),
        )


@contextmanager
def opened(file: Path) -> Iterator[TopicIndex]:
    """One transaction. Users take turns, because SQLite's own locks do not make it safe to replace a file."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        turn = FileLock(f"{file}.lock").acquire(poll_interval=0.005)
    except OSError as error:
        raise RetrievalError(f"{file}: cannot use this cache: {error.strerror}.") from error
    with turn:
        try:
            with closing(_connect(file)) as db, db:
                yield TopicIndex(db)
        except (sqlite3.DatabaseError, zlib.error) as error:
            if not _is_damage(error):
                raise RetrievalError(f"{file}: cannot use this cache: {error}.") from error
            _discard(file)
            raise EmptiedError(file) from error


def _connect(file: Path) -> sqlite3.Connection:
    if not _is_current(file):
        _discard(file)
        with closing(sqlite3.connect(file)) as db:
            db.executescript(_SCHEMA)
    return sqlite3.connect(file)


def _is_current(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file)) as db:
            versions = db.execute("SELECT user_version FROM pragma_user_version, state").fetchall()
    except sqlite3.DatabaseError as error:
        if not _is_damage(error):
            raise
        return False
    return versions == [(VERSION,)]


def _is_damage(error: Exception) -> bool:
    return not any(cause in getattr(error, "sqlite_errorname", "") for cause in _NOT_THE_FILES_FAULT)


def _discard(file: Path) -> None:
    for each in (file, Path(f"{file}-journal")):
        each.unlink(missing_ok=True)


def _unpacked(packed: bytes) -> Entry:
    return Entry(*json.loads(zlib.decompress(packed)))


def _postings(entry: Entry, key: int | None) -> Iterator[tuple[str, int, int | None]]:
    # A whole number takes two bytes where a fraction takes eight.
    return ((term, round(weight * 10_000), key) for term, weight in entry.whole.items())
