"""All that was done in one sandbox, kept so that it can be done again in another.

A service's memory cannot be copied. So a fresh one is brought to the state in which some work left the
first by doing that work again. No model is called for it: a real agent is given the answers that it had.
"""

import shutil
import tarfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel

from coevo.files import MAX_TREE_BYTES, digest, digest_folder, walk
from coevo.sandbox.snapshot import Part
from coevo.store import load, save

_INDEX = "index.json"


class Action(BaseModel):
    command: str | None = None
    upkeep: bool = False
    archive: str | None = None


class Index(BaseModel):
    options: dict[str, Any]
    """Those that the sandbox was opened with."""
    mounts: dict[str, Path]
    """A relative one is a copy in the history's folder."""
    actions: list[Action] = []
    answers: list[str] = []


class History:
    def __init__(self, folder: Path, options: Mapping[str, Any], mounts: Mapping[str, Path]) -> None:
        self._folder = folder
        self._index = Index(options=dict(options), mounts={})
        self._digests: list[str] = []
        for place, source in mounts.items():
            self._index.mounts[place] = self._kept(source)

    def ran(self, command: str, upkeep: bool) -> None:
        self._index.actions.append(Action(command=command, upkeep=upkeep))
        self._digests.append(command)

    def unpacked(self, archive: IO[bytes]) -> None:
        name = f"{len(self._index.actions)}.tar"
        with (self._folder / name).open("wb") as copy:
            shutil.copyfileobj(archive, copy)
        archive.seek(0)
        with tarfile.open(self._folder / name) as tar:
            self._digests += (
                digest(i.name, c.read()) for i in tar if i.isfile() and (c := tar.extractfile(i))
            )
        self._index.actions.append(Action(archive=name))

    def noting(self, answer: Callable[[bytes], bytes]) -> Callable[[bytes], bytes]:
        def noted(request: bytes) -> bytes:
            self._index.answers.append((reply := answer(request)).decode())
            self._digests.append(reply.decode())
            return reply

        return noted

    def save(self, name: str, archive: Path) -> Part:
        save(self._folder / _INDEX, self._index)
        with tarfile.open(archive, "w") as tar:
            tar.add(self._folder, ".")
        return Part(name, archive, digest(*self._digests))

    def _kept(self, source: Path) -> Path:
        """A skill may be in a temporary folder. Anything as large as an agent's program stays where it is."""
        if not source.is_dir() or sum(path.lstat().st_size for path in walk(source)) > MAX_TREE_BYTES:
            return source.absolute()
        shutil.copytree(source, self._folder / (name := f"mount-{len(self._index.mounts)}"))
        self._digests.append(digest_folder(source))
        return Path(name)


def read_history(archive: Path, folder: Path) -> Index:
    """Its files are put in `folder`."""
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return load(folder / _INDEX, Index)
