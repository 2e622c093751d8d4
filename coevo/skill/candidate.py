"""A candidate: a skill, and the one command that applies it to this task's inputs."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from coevo.files import File, Tree, digest_tree
from coevo.pip_requirements import declared
from coevo.sandbox.base import MOUNTS
from coevo.skill import added_sections, frontmatter
from coevo.skill.questions import Choice, Question, options_of
from coevo.store import Record, replace_folder

SKILL_FILE = "SKILL.md"

_INTERPRETERS = ("python3", "python", "bash", "sh", "node")
_BY_SUFFIX = {".py": "python3", ".sh": "bash", ".js": "node"}
_FRONTMATTER = re.compile(r"\A\s*---\r?\n.*?\r?\n---[ \t]*(\r?\n|\Z)", re.DOTALL)
# Skills of format 1 find their folder by $SKILL_DIR. No agent but coevo's own ever set it.
_IN_SHELL = re.compile(r"\$\{?SKILL_DIR\b")
_ASSIGNED = re.compile(r"\bSKILL_DIR *=")
_FROM_ENVIRONMENT = re.compile(r"(?i:environ|env)(\.get)?[.(\[]\s*[\"']?SKILL_DIR\b")


class Command(Record):
    """A script of the skill and its arguments. There is no room in it for code."""

    interpreter: str | None
    script: str
    arguments: tuple[str, ...]
    explanation: tuple[str, ...] = ()
    """What the arguments mean, a line for each."""
    workdir: str = ""
    """The folder of the sandbox that it was written for."""

    @classmethod
    def parse(cls, line: str, files: Tree) -> Self:
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        words = list(lexer)
        if any(word and not word.strip(lexer.punctuation_chars) for word in words):
            raise ValueError("no shell reads it, so it cannot hold pipes, redirections or several commands")
        interpreter = words.pop(0) if words and words[0] in _INTERPRETERS else None
        script = posixpath.normpath(re.sub(r"^(/skill|\$\{?SKILL_DIR\}?)/", "", words[0])) if words else ""
        if script not in files or script == SKILL_FILE:
            raise ValueError(f"it must start with a script of the skill, and {script!r} is not one")
        interpreter = interpreter or _BY_SUFFIX.get(posixpath.splitext(script)[1])
        if interpreter is None and not files[script].executable:
            raise ValueError(f"{script} is not executable")
        if len(words) < 2:
            raise ValueError("the script must take its inputs and outputs as arguments")
        return cls(interpreter=interpreter, script=script, arguments=tuple(words[1:]))

    def relative(self) -> Self:
        """With the paths in its working folder given from there, so that it can be run in another."""
        inside = re.compile(rf"(^|=){re.escape(self.workdir)}(?:/+|$)(.*)")

        def shortened(path: re.Match[str]) -> str:
            return path[1] + (f"./{path[2]}" if path[2].startswith("-") else path[2] or ".")

        arguments = tuple(inside.sub(shortened, word) for word in self.arguments)
        return self.model_copy(update={"arguments": arguments}) if self.workdir.strip("/") else self

    def line(self, folder: str = "") -> str:
        """For a shell. `folder` is the skill's, without which the script's path is relative to that."""
        script = posixpath.join(folder or ("" if "/" in self.script else "."), self.script)
        return shlex.join([*filter(None, [self.interpreter]), script, *self.arguments])


class Card(Record):
    """What the engine needs to write SKILL.md."""

    name: str
    description: str
    body: str
    command: Command | None
    """None for a skill that is procedure alone."""
    lesson: str = ""
    """What its author would tell the author of another skill. It is no part of this one."""
    assumptions: tuple[str, ...] = ()
    """How its author read what the task leaves unclear. These are for the user, and not in SKILL.md."""
    variables: tuple[str, ...] = ()
    """The names of the secrets that it uses."""
    questions: tuple[Question, ...] = ()
    """The command ends with the options of the readings that are followed."""

    @property
    def all_assumptions(self) -> tuple[str, ...]:
        return (*self.assumptions, *(question.as_assumption() for question in self.questions))


@dataclass(frozen=True)
class Candidate:
    card: Card
    resources: Tree
    """Every file but SKILL.md."""
    header: str = ""
    """The frontmatter that it inherits, as written. The card gives the name and description in it."""
    saved: File | None = None
    """SKILL.md as it was read, whoever wrote it. It stands until the card changes, so the digest holds."""

    @classmethod
    def read(cls, card: Card, files: Tree) -> Self:
        """From a folder as agents load it."""
        resources = {name: file for name, file in files.items() if name != SKILL_FILE}
        return cls(card, resources, document_in(files).source, files[SKILL_FILE])

    @property
    def requirements(self) -> tuple[str, ...]:
        return declared(self.resources)

    @property
    def digest(self) -> str:
        return digest_tree(self.files())

    def with_card(self, **changes: object) -> Self:
        return replace(self, card=self.card.model_copy(update=changes), saved=None)

    def following(self, choice: Choice) -> Self:
        """The same code, with other readings of its questions."""
        command, asked = self.card.command, self.card.questions
        assert command is not None
        questions = tuple(q.model_copy(update={"chosen": n}) for q, n in zip(asked, choice, strict=True))
        own = command.arguments[: len(command.arguments) - len(options_of(asked))]
        command = command.model_copy(update={"arguments": (*own, *options_of(questions))})
        return self.with_card(command=command, questions=questions)

    def rewritten(self) -> Self:
        """With SKILL.md written anew from its card."""
        return replace(self, saved=None)

    def with_variables(self, names: Iterable[str]) -> Self:
        """Those of these variables that its files or its command name."""
        command = self.card.command.line() if self.card.command else ""
        words = set(re.findall(r"\w+", " ".join([command, *(file.text for file in self.sources().values())])))
        return self.with_card(variables=tuple(name for name in dict.fromkeys(names) if name in words))

    def sources(self) -> Tree:
        """The folder as its author wrote it."""
        return {**self.resources, SKILL_FILE: File(self.card.body.encode())}

    def files(self) -> Tree:
        """The folder as agents load it."""
        return {**self.resources, SKILL_FILE: self.saved or File(self._skill_md().encode())}

    def _skill_md(self) -> str:
        card, command = self.card, self.card.command
        sections = [frontmatter.restated(self.header, card.name, card.description), card.body.strip()]
        if card.questions:
            sections += added_sections.readings(card.questions)
        if self.requirements:
            sections += added_sections.packages(self.requirements)
        if card.variables:
            sections += added_sections.variables(card.variables)
        named = [command.script] if command else sorted(name for name in self.resources if name in card.body)
        if (users := skill_dir_users(self.sources())) or named:
            sections += added_sections.paths([*named, *users][0], needs_skill_dir=bool(users))
        if command:  # last, where a weak model is likeliest to copy it
            sections += added_sections.example(command.relative().line(), command.explanation)
        return "\n\n".join(sections) + "\n"


def document_in(files: Tree) -> frontmatter.Document:
    return frontmatter.parse(files.get(SKILL_FILE, File(b"")).text.removeprefix("\ufeff"), SKILL_FILE)


def without_frontmatter(text: str) -> str:
    return _FRONTMATTER.sub("", text).strip() + "\n"


@dataclass(frozen=True)
class Installed:
    """A candidate as a sandbox holds it."""

    candidate: Candidate
    folder: Path
    parent: str = f"{MOUNTS}/skills"
    """Not where the generator wrote the skill, so that a skill that depends on its place fails."""

    @classmethod
    def write(cls, candidate: Candidate, folder: Path) -> Self:
        replace_folder(folder, candidate.files())
        return cls(candidate, folder)

    @property
    def path(self) -> str:
        return f"{self.parent}/{self.candidate.card.name}"

    def environment(self, for_old_replies: bool = False) -> dict[str, str]:
        """A skill that does not read the variable gets nothing, as from a real agent."""
        return {"SKILL_DIR": self.path} if for_old_replies or skill_dir_users(self.candidate.files()) else {}

    @property
    def command_line(self) -> str:
        assert self.candidate.card.command is not None
        return self.candidate.card.command.line(self.path)


def skill_dir_users(files: Tree) -> list[str]:
    """The files that read $SKILL_DIR. One that gives the name a value of its own is not among them."""
    return [name for name, file in files.items() if b"SKILL_DIR" in file.data and _reads_skill_dir(file.text)]


def _reads_skill_dir(text: str) -> bool:
    return bool(_FROM_ENVIRONMENT.search(text) or (_IN_SHELL.search(text) and not _ASSIGNED.search(text)))


def made_relative(body: str) -> str:
    """With relative paths in the place of $SKILL_DIR, unless the body has some other use for it."""
    relative = re.sub(r"\$(SKILL_DIR|\{SKILL_DIR\})/(?=\w)", "", body)
    return body if re.search(r"\bSKILL_DIR\b", relative) else relative
