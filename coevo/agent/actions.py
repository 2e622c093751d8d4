"""Reading a reply: plain text, in which fenced blocks are commands, files, looks, queries and a last word."""

import re
from dataclasses import dataclass
from typing import Annotated

from markdown_it.token import Token
from pydantic import Field
from pygments.lexers import get_all_lexers

from coevo.agent.blocks import RefusedError, blocks_of, format_1_blocks_of, name_of
from coevo.store import FORMAT

_WRITE = "a file"
"""A kind of block that no label spells, since it is two words."""
_INTRODUCTIONS = ("file", "filename", "path", "write", "plain", "plaintext", "txt", "csv", "yml", "jsonc")
_FILE = re.compile(r"/|\.\w|^(?:[A-Z]\w+file|LICEN[CS]E|README|NOTICE|CHANGELOG|VERSION)$")
_NO_PATH = re.compile(r"[:=\"{}#*<>|]|\.\w+\s|/$|^(?:python|py)[\d.]+$")
_SHELLS = ("bash", "sh", "shell")
_LONGEST_PATH = 1000
_LOOK = re.compile(r"^(.+?)(?:[\s,#]+page[ =:]*(\d{1,9}))?$", re.MULTILINE | re.IGNORECASE)

# These rules hold a tool's arguments to what a block can say.
_Words = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
_Path = Annotated[_Words, Field(max_length=_LONGEST_PATH)]


@dataclass(frozen=True)
class Run:
    command: _Words


@dataclass(frozen=True)
class Write:
    path: _Path
    content: str


@dataclass(frozen=True)
class Search:
    query: _Words


@dataclass(frozen=True)
class Look:
    path: _Path
    page: int = 1


Step = Run | Write | Search | Look


@dataclass(frozen=True)
class Actions:
    steps: tuple[Step, ...]
    done: str | None
    """The text of the `done` block, if there is one."""
    ignored: tuple[str, ...] = ()
    """The blocks that ask for nothing."""

    @property
    def notice(self) -> str:
        if not self.ignored:
            return ""
        return (
            f"Nothing was done with {' or '.join(self.ignored[:10])}. To write a file, label its block with "
            "the path alone, such as `./name`. To run a command, label it `bash`. Quote without a fence."
        )


def parse(reply: str, reply_format: int = FORMAT) -> Actions:
    """Each block outside the model's reasoning becomes steps or `done`, or is named as ignored."""
    steps: list[Step] = []
    done, ignored, old = None, [], reply_format == 1
    for block in (format_1_blocks_of if old else blocks_of)(reply):
        kind, rest = (_format_1_label if old else _label)(block.info.strip())
        text = f"{rest}\n{block.content}" if rest else block.content
        if kind == "done":
            if not old and done not in (None, text):
                raise RefusedError("Nothing was done: your reply has two `done` blocks. Send only one.")
            done = text
        elif kind == _WRITE:
            steps.append(Write(rest, block.content))
        elif kind in _SHELLS and not rest:
            steps.append(Run(block.content))
        elif kind == "look" and (looks := _looks(block)):
            steps += looks
        elif kind == "search" and text.strip():
            steps += [Search(line.strip()) for line in text.splitlines() if line.strip()]
        elif not old:
            ignored.append(name_of(block))
    actions = Actions(tuple(steps), done, tuple(dict.fromkeys(ignored)))
    if not steps and done is None:
        lack = "Your reply had no `bash` block, no block labelled with a path, and no `done` block."
        raise RefusedError(f"{lack} {actions.notice}".strip())
    return actions


def _looks(block: Token) -> list[Look]:
    label = re.sub(r"^\W*look[\s:=]*", "", block.info, flags=re.IGNORECASE)
    lines = (line.strip()[:_LONGEST_PATH] for line in (label, *block.content.splitlines()))
    found = _LOOK.findall("\n".join(filter(None, lines)))
    return [Look(path.strip("\"'`"), int(page or 1)) for path, page in found]


def _label(info: str) -> tuple[str, str]:
    """The kind of block, and the rest of its label. That of a file is its path."""
    first, *rest = re.split(r"[\s:=]+", info[:_LONGEST_PATH], maxsplit=1)
    kind = first.strip("\"'").lower()
    if kind != "look" and (path := _path(info[:_LONGEST_PATH])) and not (kind in _SHELLS and " " in path):
        return _WRITE, path
    return kind, "".join(rest)


def _path(label: str) -> str | None:
    """A language or a key, such as `title=`, may come before it, and a remark after it."""
    while (lead := re.match(r"([\w+#-]+)([\s:=]+)(?=\S)", label)) and _is_no_name(lead[1], lead[2], label):
        label = label[lead.end() :]
    if quoted := re.match(r"([\"'])(.+?)\1", label):
        return quoted[2] if _FILE.search(quoted[2]) else None
    found = re.fullmatch(r"(.+?\.\w+)\s+([^./]*)", label)
    path = found[1] if found else label
    return path if _FILE.search(path) and not _NO_PATH.search(path) else None


def _is_no_name(word: str, after: str, label: str) -> bool:
    """Whether a label's first word only introduces the path, as in `python run.py` but not `my notes.md`."""
    word = word.lower()
    if word in ("done", "search"):
        return False
    languages = (alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)
    return bool(after.strip()) or word in _INTRODUCTIONS or label.endswith(f".{word}") or word in languages


def _format_1_label(info: str) -> tuple[str, str]:
    words = [word.strip("\"'`") for word in re.split(r"[\s:=]+", info)]
    kind, path = words[0].lower(), next((word for word in words if re.search(r"/|\w\.\w", word)), None)
    return (_WRITE, path) if path and kind != "look" else (kind, "")
