"""Finding skills in a bank. The index is only a cache, and follows the history by what has changed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from coevo.bank.bank import Bank
from coevo.bank.git import batched
from coevo.bank.records import ARCHIVED, RECORDS, SKILLS, Entry
from coevo.bank.view import View
from coevo.errors import InputError
from coevo.files import Tree, subtree
from coevo.skill.candidate import SKILL_FILE, without_frontmatter
from coevo.skill.files import MEMORY_FILE
from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.skill_index import OutdatedError, SkillIndex, SkillText, with_index

T = TypeVar("T")
_QUICKLY_INDEXED = 300


@dataclass(frozen=True)
class Found:
    entry: Entry
    score: float
    fits: bool


@dataclass(frozen=True)
class Finder:
    view: View
    index: Path
    say: Callable[[str], None] = lambda _: None
    """Gets word of a long wait."""

    @classmethod
    def of(cls, bank: Bank, say: Callable[[str], None] = lambda _: None) -> Self:
        return cls(bank.now(), bank.private / "index.sqlite", say)

    def find(self, text: str, limit: int) -> list[Found]:
        matches = self._ask(lambda index: index.search(text, limit))
        entries = self.view.entries(match.name for match in matches)
        return [Found(entries[match.name], match.score, match.fits) for match in matches]

    def look_alikes(self, names: list[str]) -> dict[str, list[str]]:
        return self._ask(lambda index: {name: index.look_alikes(name) for name in names})

    def _ask(self, question: Callable[[SkillIndex], T]) -> T:
        try:
            return with_index(self.index, lambda index: question(self._updated(index)))
        except RetrievalError as error:
            raise InputError(f"The bank's index cannot be used: {error}") from error

    def _updated(self, index: SkillIndex) -> SkillIndex:
        commit, stamp = self.view.commit, index.stamp
        assert commit is not None
        if stamp != commit:
            if stamp and not self.view.git.tip(stamp):  # the history was rewritten
                raise OutdatedError
            changed = self.view.git.changed(stamp, commit, RECORDS, ARCHIVED)
            if len(changed) > _QUICKLY_INDEXED:
                self.say(f"Indexing {len(changed):,} skills, once.")
            index.update(commit, self._texts(changed))
        return index

    def _texts(self, changed: list[str]) -> Iterator[tuple[str, SkillText | None]]:
        for names in batched(sorted({path.split("/")[1].removesuffix(".json") for path in changed})):
            entries = self.view.entries(name for name in names if not self.view.is_archived(name))
            files = self.view.files(*(f"{SKILLS}/{name}" for name in entries))
            for name in names:
                own = subtree(files, f"{SKILLS}/{name}/")
                yield name, _text(entries[name], own) if SKILL_FILE in own else None


def _text(entry: Entry, files: Tree) -> SkillText:
    others = (f for path, f in files.items() if path not in (SKILL_FILE, MEMORY_FILE) and b"\0" not in f.data)
    body = without_frontmatter(files[SKILL_FILE].text)
    return SkillText(entry.name, entry.description, body, "\n".join(file.text for file in others))
