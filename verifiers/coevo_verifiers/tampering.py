"""Which parts of a result are withheld from the sandbox that judges it.

A result is any change to a file system, and the judge is a program on that file system. What
would run as part of the judge, or speak in its name, is left as the image has it.
"""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from coevo_verifiers.suite import ORIGINALS, SUITE, TESTS, VERDICTS, VERIFIER

_RESERVED = (VERDICTS, TESTS, VERIFIER, SUITE, ORIGINALS, "/solution", "/oracle")
_LIBRARIES = ("/lib", "/lib32", "/lib64", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/local/lib")
_TOOLS_AT_HOME = ("/root/.local", "/root/.cache", "/root/.config")
_START_UP = re.compile(
    r"""
      .*/(conftest\.py|\.?pytest\.(ini|toml)|(site|user)customize(\.\w+)?|(site|dist)-packages)(/.*)?
    | .*/__pycache__/conftest\..*
    | /(tox\.ini|setup\.cfg|pyproject\.toml|__init__\.py)
    | .*/(\.?pip\.conf|uv\.toml|\.python-version|pyvenv\.cfg|python[\d.]*\._pth)
    | /etc/(ld\.so|profile|bash|python|apt|hosts|ssl|alternatives|uv).*
    | /root/\.(bash\w+|profile|curlrc|local/(bin|lib|share/uv)|(cache|config)/(pip|uv))(/.*)?
    """,
    re.VERBOSE | re.DOTALL,
)
_INSTALLERS = {"pip", "pip3", "python", "python3", "uv", "uvx", "curl"}
_PYTEST_NEEDS = {"_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments"}
_TEST_TOOLS = frozenset({"pytest", "py.test", "hypothesis", *_PYTEST_NEEDS, *_INSTALLERS})


@dataclass(frozen=True)
class Change:
    path: str
    kind: Literal["added", "modified", "deleted"]
    is_folder: bool = False
    is_link: bool = False


@dataclass(frozen=True)
class Toolchain:
    """How the judge finds its programs and modules."""

    path: Sequence[str]
    programs: frozenset[str]
    import_path: Sequence[str] = ()
    """Folders that Python searches before its own: the working folder, under `python -m`."""


def withheld(changes: Iterable[Change], toolchain: Toolchain) -> frozenset[str]:
    changes = sorted(changes, key=lambda change: change.path)
    own_environments = _own_environments(changes, toolchain)
    held: set[str] = set()
    for change in changes:
        path = PurePosixPath(change.path)
        parents = set(map(str, path.parents))
        is_reserved = held & parents or _is_within(path, _RESERVED)
        is_exempt = (change.kind == "modified" and change.is_folder) or own_environments & parents
        if is_reserved or (not is_exempt and _steers(change, path, toolchain)):
            held.add(change.path)
    return frozenset(held)


def _own_environments(changes: Sequence[Change], toolchain: Toolchain) -> set[str]:
    """Virtual environments that the work made from nothing. They run only if a test chooses to run them."""
    added = {change.path for change in changes if change.kind == "added"}
    folders = (PurePosixPath(path).parent for path in added if path.endswith("/pyvenv.cfg"))
    return {
        str(folder)
        for folder in folders
        if {str(folder), f"{folder}/bin/python"} <= added
        and not _holds_any(folder, (*toolchain.path, *_TOOLS_AT_HOME))
        and not _is_within(folder, _TOOLS_AT_HOME)
    }


def _steers(change: Change, path: PurePosixPath, toolchain: Toolchain) -> bool:
    if _START_UP.fullmatch(change.path) or _is_within(path, _LIBRARIES):
        return True
    if not change.is_folder and _holds_any(path, (*_RESERVED, *_LIBRARIES, *toolchain.path)):
        return True  # a link, a file or a deletion in the place of a folder that the judge needs
    if str(path.parent) in toolchain.path:
        return change.kind != "added" or path.name in toolchain.programs | _TEST_TOOLS
    if str(path.parent) in toolchain.import_path and change.kind == "added":
        stem = path.name.partition(".")[0] if path.suffix in (".py", ".pyc", ".so") else None
        module = path.name if change.is_folder or change.is_link else stem
        return module in sys.stdlib_module_names | _TEST_TOOLS or path.suffix in (".dist-info", ".egg-info")
    return False


def _is_within(path: PurePosixPath, folders: Iterable[str]) -> bool:
    return any(map(path.is_relative_to, folders))


def _holds_any(path: PurePosixPath, folders: Iterable[str]) -> bool:
    return any(PurePosixPath(folder).is_relative_to(path) for folder in folders)
