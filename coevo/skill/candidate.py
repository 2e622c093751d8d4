"""A candidate: a skill, and the one command that applies it to this task's inputs."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from pydantic import BaseModel, ConfigDict

from coevo.files import File, Tree, digest_tree
from coevo.requirements import declared
from coevo.skill import frontmatter

SKILL_FILE = "SKILL.md"
UNPASSED = "> **This skill did not pass its tests: it failed, or is unverified.** Check its results."

_INTERPRETERS = ("python3", "python", "bash", "sh", "node")
_BY_SUFFIX = {".py": "python3", ".sh": "bash", ".js": "node"}
_FRONTMATTER = re.compile(r"\A\s*---\r?\n.*?\r?\n---[ \t]*(\r?\n|\Z)", re.DOTALL)
_ADDED = re.compile(
    r"(\n\n## Python packages\n(\n- `.*`)+)?"
    r"(\n\n## Environment variables\n\nThese must be set.*\n(?P<variables>(\n- `.*`)+))?"
    r"(\n\n## Paths\n\n`\$SKILL_DIR` is the folder.*)?"
    r"(\n\n## Tested command\n\nThis does the whole job.*\n\n```bash\n.*\n```)?\Z"
)


class Command(BaseModel):
    """A script of the skill and its arguments. There is no room in it for code."""

    model_config = ConfigDict(frozen=True)

    interpreter: str | None
    script: str
    arguments: tuple[str, ...]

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

    def line(self) -> str:
        """For a shell in which SKILL_DIR is the skill's folder."""
        script = '"$SKILL_DIR/{}"'.format(re.sub(r'([\\"$`])', r"\\\1", self.script))
        return " ".join(filter(None, [self.interpreter, script, shlex.join(self.arguments)]))


class Card(BaseModel):
    """What the engine needs to write SKILL.md."""

    model_config = ConfigDict(frozen=True)

    name: str
    description: str
    body: str
    command: Command | None
    """None for a skill that is procedure alone."""
    extras: dict[str, str | dict[str, str]] = {}
    """The rest of the frontmatter of the skill that the run began with."""
    lesson: str = ""
    """What its author would tell the author of another skill. It is no part of this one."""
    assumptions: tuple[str, ...] = ()
    """How its author read what the task leaves unclear. These are for the user, and not in SKILL.md."""
    variables: tuple[str, ...] = ()
    """The names of the secrets that it uses."""


@dataclass(frozen=True)
class Candidate:
    card: Card
    resources: Tree
    """Every file but SKILL.md."""

    @property
    def requirements(self) -> tuple[str, ...]:
        return declared(self.resources)

    @property
    def digest(self) -> str:
        return digest_tree(self.files())

    def stating(self, **facts: object) -> Self:
        """With these changes to its card."""
        return replace(self, card=self.card.model_copy(update=facts))

    def needing(self, names: Iterable[str]) -> Self:
        """Those of these variables that its files or its command name."""
        command = self.card.command.line() if self.card.command else ""
        words = set(re.findall(r"\w+", " ".join([command, *(file.text for file in self.sources().values())])))
        return self.stating(variables=tuple(name for name in dict.fromkeys(names) if name in words))

    def sources(self) -> Tree:
        """The folder as its author wrote it."""
        return {**self.resources, SKILL_FILE: File(self.card.body.encode())}

    def files(self) -> Tree:
        """The folder as agents load it."""
        return {**self.resources, SKILL_FILE: File(self._skill_md().encode())}

    def _skill_md(self) -> str:
        header = {"name": self.card.name, "description": self.card.description, **self.card.extras}
        sections = [frontmatter.render(header), self.card.body.strip()]
        if self.requirements:
            sections += ["## Python packages", "\n".join(f"- `{line}`" for line in self.requirements)]
        if self.card.variables:
            sections += [
                "## Environment variables",
                "These must be set. If one is not, ask the user to set it. Never print or store its value.",
                "\n".join(f"- `{name}`" for name in self.card.variables),
            ]
        if self.card.command or re.search(r"\$\{?SKILL_DIR\b", self.card.body):
            sections += ["## Paths", "`$SKILL_DIR` is the folder that holds this file. It may need setting."]
        if self.card.command:  # last, where a weak model is likeliest to copy it
            sections += [
                "## Tested command",
                "This does the whole job. Run it from the folder that holds the inputs, and change its "
                "arguments only to suit them.",
                f"```bash\n{self.card.command.line()}\n```",
            ]
        return "\n\n".join(sections) + "\n"


def without_additions(body: str) -> str:
    """A frozen skill's body as its author wrote it: without the label and the sections that coevo adds."""
    return _ADDED.sub("", body.strip().removeprefix(UNPASSED).strip(), count=1) + "\n"


def variables_in(body: str) -> tuple[str, ...]:
    """Those that a frozen skill's body says that it needs."""
    added = _ADDED.search(body.strip())
    return tuple(re.findall(r"`(\w+)`", added["variables"] or "")) if added else ()


def without_frontmatter(text: str) -> str:
    return _FRONTMATTER.sub("", text).strip() + "\n"
