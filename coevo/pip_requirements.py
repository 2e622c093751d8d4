"""Python packages that a folder declares, in requirements.txt or in its scripts' PEP 723 headers."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from coevo.errors import InputError
from coevo.files import Tree

_HEADER = re.compile(r"^# /// script\n(?P<body>(?:#(?: .*)?\n)*?)# ///$", re.MULTILINE)
_ARCHIVE = re.compile(r".*\.(whl|zip|tar(\.\w+)?|t[bglx]z)", re.IGNORECASE)


class RequirementError(Exception):
    """A declared package is malformed or cannot be installed."""


@contextmanager
def requirement_errors(place: str | Path = "") -> Iterator[None]:
    """Around reading or installing packages that the user declared at `place`: a bad one is bad input."""
    try:
        yield
    except RequirementError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from error


def declared(tree: Tree) -> tuple[str, ...]:
    found: set[str] = set()
    for name, file in tree.items():
        if name == "requirements.txt":
            found.update(parse_requirements(file.text, name))
        elif name.endswith(".py") or file.executable:
            found.update(_checked(line, name) for line in _header_dependencies(file.text, name))
    return tuple(sorted(found))


def parse_requirements(text: str, source: str) -> tuple[str, ...]:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    return tuple(_checked(line, f"{source}, line {n}") for n, line in enumerate(lines, start=1) if line)


def _header_dependencies(script: str, source: str) -> list[str]:
    header = _HEADER.search(script.replace("\r\n", "\n"))
    if header is None:
        return []
    try:
        table = tomllib.loads("\n".join(line[2:] for line in header["body"].split("\n")))
    except tomllib.TOMLDecodeError as error:
        raise RequirementError(f"{source}: its `# /// script` header is not valid TOML: {error}") from error
    dependencies = table.get("dependencies", [])
    if not isinstance(dependencies, list) or not all(isinstance(line, str) for line in dependencies):
        raise RequirementError(f"{source}: `dependencies` in its `# /// script` header must list strings")
    return dependencies


def _checked(line: str, source: str) -> str:
    # The installer runs on the host, so it is never handed an option, a path or an address.
    advice = "Give a package's name and, if you like, versions, as in `openpyxl>=3.1`."
    try:
        requirement = Requirement(line)
    except InvalidRequirement as error:
        raise RequirementError(f"{source}: {line!r} is not a requirement. {advice}") from error
    if requirement.url or _ARCHIVE.fullmatch(requirement.name):
        raise RequirementError(f"{source}: {line!r} names an address or a file. {advice}")
    return str(requirement)
