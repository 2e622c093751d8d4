"""How coevo keeps things on disk: JSON records, atomic writes, and the lock on a job's folder."""

import json
import shutil
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from coevo.errors import InputError, explain, file_errors, naming
from coevo.files import File, Tree

FORMAT = 2
"""The version of all that users store. Whatever was written in an earlier one must go on opening."""
LOCK = ".lock"
SCRATCH = ".scratch"

Document = TypeVar("Document", bound=BaseModel)
Text = Annotated[str, BeforeValidator(lambda text: text.encode(errors="replace").decode())]
"""A file's name need not be UTF-8."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)  # most commands use few of them


def save(file: Path, record: BaseModel) -> None:
    write_atomically(file, as_file(record).text)


def as_file(record: BaseModel) -> File:
    return File(f"{record.model_dump_json(indent=2)}\n".encode())


def load(file: Path, kind: type[Document]) -> Document:
    return parse(read_text(file), kind, str(file))


def load_if_present(file: Path, kind: type[Document]) -> Document | None:
    return load(file, kind) if file.exists() else None


def parse(text: str, kind: type[Document], file: str) -> Document:
    try:
        document = json.loads(text)
        if isinstance(document, dict) and (number := document.get("format", FORMAT)) > FORMAT:
            raise InputError(f"{file}: written by a newer coevo, in format {number}. Upgrade coevo.")
        return kind.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{file}: damaged ({explain(error)}).") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{file}: damaged ({error}).") from error


def read_text(path: Path) -> str:
    """A file that a person saved: UTF-8, with or without a BOM, with any line ending."""
    with file_errors(path):
        return path.read_text(encoding="utf-8-sig")


def read_toml(path: Path) -> dict[str, Any]:
    with file_errors(path):
        return tomllib.loads(read_text(path))


def write_atomically(path: Path, text: str) -> None:
    """A reader sees the old text or the new, even if this process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with naming(path):
            partial.write_text(text, encoding="utf-8", errors="replace")
    except OSError:
        partial.unlink(missing_ok=True)
        raise
    partial.replace(path)


def write_tree(folder: Path, tree: Tree) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in tree.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with naming(path):
            path.write_bytes(file.data)
        path.chmod(0o755 if file.executable else 0o644)


def replace_folder(folder: Path, tree: Tree) -> None:
    """An interrupted step runs again, and must not inherit what it wrote the first time."""
    shutil.rmtree(folder, ignore_errors=True)
    write_tree(folder, tree)


def require_empty(folder: Path) -> None:
    if (folder / "run.json").exists():
        raise InputError(f"{folder} holds a run already. Use `coevo resume`, or another --run-dir.")
    if folder.is_dir() and any(path.name != LOCK for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder with --run-dir.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the one process that works in this folder. The system lets go of the lock if that process dies."""
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"{folder} is being run by another process. Wait for it, or stop it.") from error
    except OSError as error:
        raise InputError(f"{folder} cannot be a run folder: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """For a job's sandboxes. It has a fixed name, so that what a killed process left is cleared away too."""
    (scratch := folder / SCRATCH).mkdir(mode=0o700, exist_ok=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="coevo-", dir=parent) as folder:
        yield Path(folder)
