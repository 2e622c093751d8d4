"""Running git for a task, with none of the user's hooks, filters, helpers or remotes."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from coevo.disk import disk_full, reports_no_space
from coevo.files import File, Tree
from coevo.store import temporary_folder, write_tree

# With no protocol allowed, a partial clone cannot ask its remote for what it lacks.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
_WHOSE_TO_TRUST = ("HOME", "XDG_CONFIG_HOME", "SUDO_UID", "GIT_CONFIG", "GIT_CEILING_DIRECTORIES")
_CONFIG = """\
[core]
	repositoryformatversion = {version}
	bare = false
	logAllRefUpdates = false
[user]
	name = coevo
	email = coevo@sandbox.invalid
[gc]
	auto = 0
"""


class GitError(Exception):
    """The first line of what git said."""


def ask_checkout(folder: Path, *arguments: str) -> str:
    """Only for commands that list. Of these, the file system monitor alone can start a program."""
    env = {name: value for name, value in os.environ.items() if name.startswith(_WHOSE_TO_TRUST)}
    return os.fsdecode(_run(folder, ("-c", "core.fsmonitor=", *arguments), env))


@dataclass(frozen=True)
class FreshRepository:
    """One that coevo made, and that no configuration but its own reaches."""

    folder: Path
    """Its .git."""

    def run(self, *arguments: str, given: bytes | IO[bytes] = b"") -> bytes:
        return _run(self.folder.parent, arguments, self._env, given)

    def lines(self, *arguments: str, given: bytes = b"") -> list[str]:
        return os.fsdecode(self.run(*arguments, given=given)).split("\n")[:-1]

    def contents(self, ids: list[str]) -> Iterator[bytes]:
        """Of these objects, one at a time."""
        command, env = ["git", "cat-file", "--batch"], _with_path(self._env)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as git:
            assert git.stdin is not None
            assert git.stdout is not None
            for name in ids:
                git.stdin.write(f"{name}\n".encode())
                git.stdin.flush()
                if not (size := git.stdout.readline().rpartition(b" ")[2].strip()).isdigit():
                    raise GitError(f"the object {name} cannot be read")
                yield git.stdout.read(int(size) + 1)[:-1]

    @property
    def _env(self) -> dict[str, str]:
        return {"GIT_DIR": str(self.folder), "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}


@contextmanager
def fresh_repository(branch: str = "refs/heads/main", hashes: str = "sha1") -> Iterator[FreshRepository]:
    config = _CONFIG.format(version=int(hashes != "sha1"))
    config += f"[extensions]\n\tobjectFormat = {hashes}\n" if hashes != "sha1" else ""
    files = {"HEAD": f"ref: {branch}\n", "config": config}
    with temporary_folder() as scratch:
        write_git_folder(scratch / ".git", {name: File(os.fsencode(text)) for name, text in files.items()})
        yield FreshRepository(scratch / ".git")


def write_git_folder(folder: Path, files: Tree) -> None:
    write_tree(folder, files)
    for needed in ("objects/info", "refs"):
        (folder / needed).mkdir(parents=True, exist_ok=True)


def quoted(path: str) -> bytes:
    """As git fast-import takes any name."""
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))


def _with_path(env: Mapping[str, str]) -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", os.defpath), **env, **_OFFLINE}


def _run(
    folder: Path, arguments: tuple[str, ...], env: Mapping[str, str], given: bytes | IO[bytes] = b""
) -> bytes:
    data, stream = (given, None) if isinstance(given, bytes) else (None, given)
    command = ["git", "-C", str(folder), *arguments]
    try:
        ran = subprocess.run(
            command, input=data, stdin=stream, capture_output=True, env=_with_path(env), check=False
        )
    except FileNotFoundError as error:
        raise GitError("git is not installed") from error
    if ran.returncode:
        said = ran.stderr.decode(errors="replace").strip()
        if reports_no_space(said):
            raise disk_full(folder)
        raise GitError(said.partition("\n")[0].partition(" (")[0].removeprefix("fatal: ").rstrip("."))
    return ran.stdout
