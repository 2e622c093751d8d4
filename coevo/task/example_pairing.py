"""Which of a task's files each file of an example stands for, where their names differ."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from pathlib import Path, PurePosixPath

from coevo.errors import InputError
from coevo.files import walk
from coevo.task.model import Example, Task
from coevo_verifiers.expected_files import text_of

_FILE_NAME = re.compile(r"[\w./-]*\w\.\w+")
_HEAD_BYTES = 1000
_MAX_HEADERS = 200  # so many inputs are a set of like files, and not worth opening


def require_paired(task: Task) -> None:
    for example in task.examples:
        input_names(task, example)


def input_names(task: Task, example: Example) -> dict[str, str]:
    """Empty with a Dockerfile, which may put the task's files anywhere."""
    if task.environment.dockerfile or not (example.inputs and task.environment.folder):
        return {}
    files, curated = _files(task.environment.folder), task.curated_skills
    own = {name: path for name, path in files.items() if not any(map(path.is_relative_to, curated))}
    own.pop("requirements.txt", None)
    return pair_inputs(_files(example.inputs), own, task.instruction, example.inputs)


def pair_inputs(
    given: Mapping[str, Path], own: Mapping[str, Path], instruction: str, place: Path
) -> dict[str, str]:
    """New paths for the example's files, which are `given` at `place`."""
    left, right = sorted(given.keys() - own.keys()), sorted(own.keys() - given.keys())
    files = {**given, **own}
    are_few = len(files) <= _MAX_HEADERS
    names = _pair(left, right, lambda name: (_suffix(name), are_few and _header(files[name])))
    others = _grouped(set(right) - set(names.values()), _suffix)
    for suffix, olds in _grouped(set(left) - names.keys(), _suffix).items():
        news = others[suffix]
        if named := [name for name in news if _is_named(name, instruction)]:
            problem = f"cannot tell which of {', '.join(olds[:5])} stands for the task's {named[0]}"
            raise InputError(f"{place}: {problem}. Give the example's inputs the names of the task's.")
        # What is left is a set of like files, in which none has a part of its own.
        if len(olds) == len(news):
            names |= zip(olds, news, strict=True)
        elif news:
            source, target = (posixpath.commonpath(map(posixpath.dirname, side)) for side in (olds, news))
            moved = {old: posixpath.join(target, posixpath.relpath(old, source or ".")) for old in olds}
            names |= {old: new for old, new in moved.items() if new not in {*given, *names.values()}}
    return names


def pair_outputs(expected: Collection[str], text: str, inputs: Collection[str]) -> dict[str, str]:
    """The paths that `text` gives to expected files that it does not name."""
    taken = set(map(posixpath.basename, inputs))
    named = {posixpath.normpath(name) for name in _FILE_NAME.findall(text) if not name.startswith("//")}
    free = {name for name in named if posixpath.basename(name) not in taken}
    return _pair(set(expected) - named, free - set(expected))


def _pair(left: Collection[str], right: Collection[str], *keys: Callable[[str], Hashable]) -> dict[str, str]:
    """Two names are a pair if they share a key that no other has. The most telling keys come first."""
    common = _words(*left) & _words(*right)
    pairs: dict[str, str] = {}
    keys = (posixpath.basename, *keys, lambda name: (_suffix(name), _words(name) & common), _suffix)
    for key in keys:
        olds = _grouped(set(left) - pairs.keys(), key)
        news = _grouped(set(right) - set(pairs.values()) if olds else (), key)
        pairs |= {old[0]: news[alike][0] for alike, old in olds.items() if len(old) == len(news[alike]) == 1}
    return pairs


def _grouped(names: Collection[str], key: Callable[[str], Hashable]) -> dict[Hashable, list[str]]:
    groups = defaultdict(list)
    for name in sorted(names):
        groups[key(name)].append(name)
    return groups


def _files(folder: Path) -> dict[str, Path]:
    files = {path.relative_to(folder).as_posix(): path for path in walk(folder) if path.is_file()}
    return {name: path for name, path in files.items() if "/." not in f"/{name}"}


def _header(file: Path) -> frozenset[str]:
    with file.open("rb") as stream:
        return _words((text_of(stream.read(_HEAD_BYTES)) or "").partition("\n")[0])


def _is_named(name: str, instruction: str) -> bool:
    name = posixpath.basename(name)
    return name in instruction and bool(re.search(rf"(?<![\w.-]){re.escape(name)}\b", instruction))


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _words(*texts: str) -> frozenset[str]:
    return frozenset(re.findall(r"\d+|[^\W\d_]+", " ".join(texts).lower()))
