"""A task's Dockerfile, as the engine's own builder needs it: with no BuildKit syntax or curated skills."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from coevo.errors import InputError
from coevo.sandbox.environment import is_root
from coevo.store import read_text

_IMAGE = re.compile(
    r"^([ \t]*(?:FROM\s+(?:--\S+\s+)*|COPY\s+(?:--\S+\s+)*?--from=))(\S+)", re.IGNORECASE | re.MULTILINE
)
_STAGE = re.compile(r"^[ \t]*FROM\s.*\sAS\s+(\S+)", re.IGNORECASE | re.MULTILINE)
_CONTINUED = re.compile(r"\\[ \t]*$")
_FLAGS = re.compile(r"(?:--\S+\s+)*")
_MARK = re.compile(
    r"""(?<!<)<<(?P<tabs>-?)\s*\\?(?P<quote>["'])?(?P<end>(?(quote)[^"']+|[^\s"'<>|&;()]+))(?(quote)(?P=quote))"""
)
_MARK_OR_STRING = re.compile(rf"""{_MARK.pattern}|"(?:\\.|[^"\\])*"|'[^']*'""")
_CLASSIC_FLAGS = ("--chown=", "--from=", "--platform=")
_ONLY_FOR_SPEED = re.compile(r"--link(=\w+)?|--mount=(\S+,)?type=cache(,\S+)?")
_GIVE = '[ "$PWD" = / ] || chown -R "$0" . || true'  # one who is not there is named later
_SHELL = ["/bin/sh", "-c"]
_AS_PROGRAM = 'f=$(mktemp) && printf %s "$0" > "$f" && chmod +x "$f" && "$f" && rm "$f"'


@dataclass(frozen=True)
class Step:
    line: int
    keyword: str
    flags: tuple[str, ...]
    text: str
    documents: tuple[str, ...]
    """The lines of its here-documents, with those that end them."""

    @property
    def words(self) -> list[str]:
        with suppress(ValueError):
            if isinstance(listed := json.loads(self.text), list):
                return list(map(str, listed))
        return self.text.split()

    @property
    def sources(self) -> list[PurePosixPath]:
        """What it takes from the build context."""
        if self.keyword not in ("COPY", "ADD") or any(flag.startswith("--from=") for flag in self.flags):
            return []
        return [PurePosixPath(posixpath.normpath(word.strip("\"'/") or ".")) for word in self.words[:-1]]


def read_steps(file: Path, of_service: bool = False) -> list[Step]:
    """Refuses what could not be built, or would be built into an image that cannot be used."""
    steps = list(_steps(read_text(file).split("\n")))
    stages = [step.line for step in steps if step.keyword == "FROM"]
    if not stages:
        raise InputError(f"{file}: has no FROM line.")
    for step in steps:
        where = f"{file}, line {step.line}"
        if step.keyword == "VOLUME" and step.line > stages[-1] and not of_service:
            raise InputError(f"{where}: the files of a VOLUME would be missing from results. Remove it.")
        if step.keyword in ("COPY", "ADD") and step.documents:
            raise InputError(f"{where}: a here-document in {step.keyword} is not supported. Use a file.")
        for flag in step.flags if step.keyword in ("RUN", "COPY", "ADD") else ():
            if not flag.startswith(_CLASSIC_FLAGS):
                raise InputError(f"{where}: {step.keyword} {flag} needs BuildKit, which is not supported.")
    return steps


def final_user(steps: Collection[Step]) -> str | None:
    """As far as the file tells. One that a base image sets is not known."""
    users: dict[str, str | None] = {}
    stage = ""
    for step in steps:
        if step.keyword == "FROM":
            base, stage = step.words[0].lower(), step.words[-1].lower()
            users[stage] = users.get(base)
        elif step.keyword == "USER":
            users[stage] = step.text
    return users[stage]


def copied_from(steps: Collection[Step], folders: Collection[str]) -> list[str]:
    """Those of the build context's `folders` that a step names, or names a part of."""
    sources = [source for step in steps for source in step.sources]
    return [folder for folder in folders if any(source.is_relative_to(folder) for source in sources)]


def recipe(steps: Collection[Step], emptied: Collection[str]) -> str:
    """A step that copies from one of the `emptied` folders copies the whole of it, which is nothing."""
    lines, shell = [], _SHELL
    for step in steps:
        shell = {"FROM": _SHELL, "SHELL": step.words}.get(step.keyword, shell)
        text = json.dumps(_command(step, shell)) if step.documents else step.text
        if copied_from([step], emptied):
            sources = [next(filter(path.is_relative_to, emptied), str(path)) for path in step.sources]
            text = json.dumps([*dict.fromkeys(sources), step.words[-1].strip("\"'")])
        lines.append(" ".join([step.keyword, *step.flags, text]))
    return "\n".join(lines) + "\n"


def given_to(user: str | None) -> str:
    """The step by which a working folder that no Dockerfile made becomes this user's."""
    return "" if is_root(user) else f"RUN {json.dumps(['sh', '-c', _GIVE, user])}\n"


def with_aliases(dockerfile: str, aliases: Mapping[str, str]) -> str:
    return _IMAGE.sub(lambda line: line[1] + aliases.get(line[2], line[2]), dockerfile)


def platform_arguments(dockerfile: str, builder: str, target: str | None) -> dict[str, str]:
    """Of those that BuildKit sets by itself, the ones that it names. A platform is OS/ARCH[/VARIANT]."""
    values: dict[str, str] = {}
    for side, platform in (("BUILD", builder), ("TARGET", target or builder)):
        parts = zip(("PLATFORM", "OS", "ARCH", "VARIANT"), [platform, *platform.split("/"), ""], strict=False)
        values |= {side + name: value for name, value in parts}
    return {name: value for name, value in values.items() if name in dockerfile}


def images_in(dockerfile: str) -> list[str]:
    """Those that it starts from or copies from. Its own stages, which have names or numbers, are not."""
    stages = {"scratch", *map(str.lower, _STAGE.findall(dockerfile))}
    names = (name for _, name in _IMAGE.findall(dockerfile))
    return [name for name in names if name.lower() not in stages and not name.isdecimal()]


def _steps(lines: list[str]) -> Iterator[Step]:
    start, joined, resume = 0, "", 0
    for number, line in enumerate(lines, start=1):
        if number <= resume or not line.strip() or line.lstrip().startswith("#"):
            continue
        start, joined = start or number, joined + _CONTINUED.sub("", line)
        if _CONTINUED.search(line) and any(map(str.strip, lines[number:])):
            continue
        keyword, text, *_ = *joined.strip().split(maxsplit=1), "", ""
        flags = _FLAGS.match(text)[0]  # type: ignore[index]
        documents = _documents(text, lines, number) if keyword.upper() in ("RUN", "COPY", "ADD") else ()
        kept = tuple(flag for flag in flags.split() if not _ONLY_FOR_SPEED.fullmatch(flag))
        yield Step(start, keyword.upper(), kept, text.removeprefix(flags), documents)
        start, joined, resume = 0, "", number + len(documents)


def _documents(text: str, lines: list[str], start: int) -> tuple[str, ...]:
    found: list[str] = []
    for mark in (mark for mark in _MARK_OR_STRING.finditer(text) if mark["end"]):
        rest = [line.lstrip("\t") if mark["tabs"] else line for line in lines[start + len(found) :]]
        if mark["end"] in rest:  # or else it was a shift, as in $((a << b))
            found += rest[: rest.index(mark["end"]) + 1]
    return tuple(found)


def _command(step: Step, shell: list[str]) -> list[str]:
    if not _MARK.fullmatch(step.text):
        return [*shell, "\n".join([step.text, *step.documents, ""])]
    script = "\n".join([*step.documents[:-1], ""])
    return [*_SHELL, _AS_PROGRAM, script] if script.startswith("#!") else [*shell, script]
