"""Finding Claude Code and Codex on this machine."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from coevo.errors import UnavailableError

ProgramName = Literal["claude-code", "codex"]

_VERSION = re.compile(r"\d+\.\d+\.\d+(?:-[\w.]+)?")
_VERSION_TIMEOUT_S = 60
_CODEX_MANIFEST = "codex-package.json"


class _Known(NamedTuple):
    title: str
    command: str
    variable: str
    package: str
    folder_in_package: str
    version_file: str
    """Where its makers' package states the version, from the program's folder."""


_KNOWN: dict[ProgramName, _Known] = {
    "claude-code": _Known(
        "Claude Code", "claude", "COEVO_CLAUDE_CODE_PROGRAM", "claude_agent_sdk", "_bundled", "claude.version"
    ),
    "codex": _Known("Codex", "codex", "COEVO_CODEX_PROGRAM", "codex_cli_bin", "bin", f"../{_CODEX_MANIFEST}"),
}


@dataclass(frozen=True)
class Program:
    name: ProgramName
    path: Path
    """With links followed."""

    @property
    def title(self) -> str:
        return _KNOWN[self.name].title

    @property
    def version(self) -> str:
        return _version(self)

    @property
    def label(self) -> str:
        return f"{self.title} {self.version}"

    @property
    def files(self) -> tuple[Path, ...]:
        """The files or folders that it needs. Codex looks for its helper programs relative to itself."""
        if self.name != "codex":
            return (self.path,)
        if (self.path.parent.parent / _CODEX_MANIFEST).is_file():
            return (self.path.parent.parent,)
        return tuple(sorted({self.path, *self.path.parent.glob("codex-*")}))


def find_program(name: ProgramName) -> Program:
    """The one that its variable names, or else that of coevo's extra, or else the one on PATH."""
    known = _KNOWN[name]
    if named := os.environ.get(known.variable):
        if not (found := shutil.which(Path(named).expanduser())):
            raise UnavailableError(f"{known.variable} is {named}, which is not a program that can be run.")
    elif not (found := _packaged(known) or shutil.which(known.command)):
        raise UnavailableError(
            f"{known.title} was not found. Put `{known.command}` on PATH, set {known.variable} to its path, "
            f"or run: pip install 'coevo[{name}]'"
        )
    return Program(name, _behind_launcher(Path(found).resolve()))


def _packaged(known: _Known) -> str | None:
    spec = find_spec(known.package)  # without importing it
    if not spec or not spec.origin:
        return None
    return shutil.which(Path(spec.origin).parent / known.folder_in_package / known.command)


def _behind_launcher(path: Path) -> Path:
    """npm's `codex` is a script for Node, which a sandbox lacks. It only starts a program in its package."""
    if path.name != "codex.js":
        return path
    vendored = sorted(path.parent.parent.glob("**/vendor/*/*/codex"))
    return vendored[0] if len(vendored) == 1 else path


@cache
def _version(program: Program) -> str:
    stated = program.path.parent / _KNOWN[program.name].version_file
    said = stated.read_text(encoding="utf-8") if stated.is_file() else _ask_version(program)
    if not (version := _VERSION.search(said)):
        raise UnavailableError(f"{program.path} gave no version of {program.title}. It said: {said[:300]!r}")
    return version[0]


def _ask_version(program: Program) -> str:
    with TemporaryDirectory(prefix="coevo-") as home:
        try:
            return subprocess.check_output(
                [program.path, "--version"],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=home,
                env={"HOME": home, "PATH": os.environ.get("PATH", os.defpath)},
                timeout=_VERSION_TIMEOUT_S,
                errors="replace",
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise UnavailableError(f"{program.title} at {program.path} does not run: {error}") from error
