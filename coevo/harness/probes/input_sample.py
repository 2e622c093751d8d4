"""A sample of a task's inputs, for the probes to alter."""

import posixpath
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from coevo.files import MIB, spread
from coevo.sandbox.base import Sandbox

MAX_FILES = 100
MAX_BYTES = 64 * MIB
_MAX_LISTED = 20_000


@dataclass(frozen=True)
class InputSample:
    roots: Sequence[str]
    """The files and folders that hold all the inputs."""
    named: bool
    """The command or the instruction names the roots. Otherwise they are all that the working folder has."""
    files: dict[str, bytes]
    """Once `MAX_BYTES` are spent, a long file is cut to its first lines."""
    count: int

    @classmethod
    def take(cls, sandbox: Sandbox, workdir: str, arguments: Sequence[str], instruction: str) -> Self:
        def place(path: str) -> str:
            return posixpath.normpath(posixpath.join(workdir, path))

        def find(roots: Sequence[str], tests: str) -> list[str]:
            places = shlex.join(f"./{posixpath.relpath(root, workdir)}" for root in roots)
            found = sandbox.run(f"find {places} {tests} -print 2>/dev/null | head -n {_MAX_LISTED}").output
            return sorted(set(map(place, found.splitlines())))

        top = find([workdir], "-mindepth 1 -maxdepth 1 ! -name '.*'")
        given = {place(word) for argument in arguments if (word := argument.rpartition("=")[2])}
        above = {path for path in given if f"{workdir}/".startswith(f"{path.rstrip('/')}/")}
        given |= {path for path in top if workdir in above or posixpath.basename(path) in instruction}
        named = find(sorted(given - above), "-maxdepth 0") if given - above else []
        roots = named or top
        paths = find(roots, "-xdev -name '.?*' -prune -o -type f") if roots else []
        files, room = {}, MAX_BYTES
        for path in spread(paths, MAX_FILES):
            files[path] = sandbox.read_sample(path, room) or b""
            room -= len(files[path])
        return cls(roots, bool(named), files, len(paths))

    def __str__(self) -> str:
        return f"a sample of {len(self.files)} inputs" if self.count > len(self.files) else "the inputs"
