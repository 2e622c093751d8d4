"""What a bank asks of git. Plumbing only, so that no filter, hook or ignore rule alters a byte."""

import io
import os
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from coevo.disk import disk_full, is_full, reports_no_space
from coevo.errors import InputError, UnavailableError
from coevo.files import File

BRANCH = "main"
Writes = Mapping[str, File | None]
"""In order. None removes a file, or a whole folder."""

_SAFETY = ("core.hooksPath=/dev/null", "fetch.fsckObjects=true")
_OPTIONS = (*_SAFETY, "core.fsync=committed", "gc.autoDetach=false")
# Set when coevo is run from a hook of another repository.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
_MODES = {"100644": False, "100755": True}
_PATHS_AT_A_TIME = 500
_P = TypeVar("_P")


class GitError(UnavailableError):
    pass


class Blob(NamedTuple):
    mode: str
    id: str


def is_storable(path: str) -> bool:
    return all(part.lower() not in ("", ".", "..", ".git") for part in path.split("/"))


@dataclass(frozen=True)
class Git:
    folder: Path
    lock: int | None = None
    """Each git process inherits it, so that it stays held while one outlives a killed coevo."""

    def run(self, *arguments: str, given: bytes = b"", may_fail: bool = False) -> bytes:
        env = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE}
        options = [word for option in _OPTIONS for word in ("-c", option)]
        argv = ["git", "-C", str(self.folder), "--git-dir=.git", "--literal-pathspecs", *options, *arguments]
        held = () if self.lock is None else (self.lock,)
        try:
            ran = subprocess.run(argv, input=given, capture_output=True, env=env, pass_fds=held, check=False)
        except FileNotFoundError as error:
            raise UnavailableError("git is not installed. Install the package `git`.") from error
        if ran.returncode and not (may_fail and ran.returncode == 1):
            said = ran.stderr.decode(errors="replace").strip()
            if reports_no_space(said) or is_full(self.folder):
                raise disk_full(self.folder)
            raise GitError(f"{self.folder}: git {arguments[0]} failed: {said}")
        return ran.stdout

    def ask(self, *arguments: str) -> str:
        """A one-line answer, which is empty if there is none."""
        return os.fsdecode(self.run(*arguments, may_fail=True)).strip()

    def tip(self, ref: str = "HEAD") -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}") or None

    def blobs(self, commit: str | None, paths: Sequence[str]) -> dict[str, Blob]:
        """The regular files at or below the paths."""
        found = {}
        for some in batched(paths if commit else ()):
            for line in _split(self.run("ls-tree", "-r", "-z", str(commit), "--", *some)):
                about, _, path = line.partition("\t")
                mode, _, name = about.split()
                if mode in _MODES and is_storable(path):
                    found[path] = Blob(mode, name)
        return found

    def read(self, blobs: Mapping[str, Blob]) -> dict[str, File]:
        asked = "".join(f"{blob.id}\n" for blob in blobs.values()).encode()
        answer, files = io.BytesIO(self.run("cat-file", "--batch", given=asked) if blobs else b""), {}
        for path, blob in blobs.items():
            if not (size := answer.readline().split()[-1]).isdigit():
                raise InputError(f"{self.folder}: its history has lost {path}. Run `git fsck` there.")
            files[path] = File(answer.read(int(size) + 1)[:-1], _MODES[blob.mode])
        return files

    def changed(self, old: str | None, new: str | None, *folders: str) -> list[str]:
        old = old or self.ask("hash-object", "-t", "tree", os.devnull)
        paths = _split(self.run("diff-tree", "-r", "-z", "--name-only", old, str(new), "--", *folders))
        return list(filter(is_storable, paths))

    def written(self, old: str | None, new: str) -> Iterator[tuple[str, File]]:
        """Each file that any commit after `old` wrote, even if a later one removed it."""
        commits = self.run("rev-list", new, *([f"^{old}"] if old else []))
        diffs = self.run("diff-tree", "--stdin", "-r", "-c", "-z", "--root", "--no-commit-id", given=commits)
        fields, found = _split(diffs), set()
        for about, path in zip(fields[::2], fields[1::2], strict=True):
            # A colon for each parent, then the modes, then the ids. In each, the commit's own is last.
            if (mode := about.split()[about.count(":")]) in _MODES:
                found.add((path, mode, about.split()[-2]))
        for some in batched(sorted(found)):
            files = self.read({name: Blob(mode, name) for _, mode, name in some})
            yield from ((path, files[name]) for path, _, name in some)

    def history(self, commit: str | None, path: str) -> list[str]:
        """The commits that changed a file, latest first."""
        return self.ask("rev-list", "--topo-order", commit, "--", path).split() if commit else []

    def commit(self, parents: Iterable[str | None], message: str, writes: Writes) -> None:
        """Moves HEAD, or does nothing at all. The files are those of the first parent, with the writes."""
        lines = [
            b"commit " + self.run("symbolic-ref", "HEAD"),
            b"committer coevo <> %d +0000\n" % time.time(),
            _data(message.encode(errors="replace")),
            *(f"{'merge' if n else 'from'} {c}\n".encode() for n, c in enumerate(filter(None, parents))),
        ]
        for path, file in writes.items():
            if not is_storable(path):
                raise InputError(f"{path}: git cannot store a file of this name. Rename it.")
            quoted = b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
            if file is None:
                lines.append(b"D %s\n" % quoted)
            else:
                lines += [b"M %d inline %s\n" % (755 if file.executable else 644, quoted), _data(file.data)]
        self.run("fast-import", "--quiet", "--done", given=b"".join([*lines, b"done\n"]))


def batched(paths: Iterable[_P]) -> Iterator[list[_P]]:
    """As many at a time as fit on a command line, and in memory."""
    listed = list(paths)
    return (listed[at : at + _PATHS_AT_A_TIME] for at in range(0, len(listed), _PATHS_AT_A_TIME))


def _split(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)
