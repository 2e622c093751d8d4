"""A case: a request, the files that go with it, and what is expected. A task's examples are cases."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path, PurePosixPath

from coevo.errors import InputError
from coevo.files import File, read_tree
from coevo.sandbox.base import Completed, Sandbox
from coevo.task.example_pairing import input_names, pair_outputs
from coevo.task.instruction import split_places
from coevo.task.model import Example, Step, Task
from coevo.task.user_files import BY_PRODUCT
from coevo_verifiers.expected_files import difference, readings

Contents = Mapping[str, bytes]
Files = Mapping[str, bytes | None]
"""Contents by absolute path in a sandbox. None stands for a file or folder that is to be absent."""


def put(sandbox: Sandbox, files: Files) -> None:
    sandbox.remove(path for path, data in files.items() if data is None)
    if written := {path: File(data) for path, data in files.items() if data is not None}:
        sandbox.write("/", written)


@dataclass(frozen=True)
class Case:
    request: str
    inputs: Files = field(default_factory=dict)
    """They take the place of the task's. An image that a Dockerfile builds loses only what they replace."""
    expected: Contents = field(default_factory=dict)
    name: str = ""
    renamed: tuple["Case", ...] = ()
    """The same example with the task's file names. A skill or a suite may go by these or by its own."""
    as_saved: bool = False
    """For replies of format 1, which were got when an example was neither renamed nor cleaned."""
    step: Step | None = None
    """Of a task that has several, the one that is asked for."""

    def mismatch(self, run: Callable[[Files], Files | Completed]) -> str | Completed | None:
        """None if the files that `run` makes of the inputs are right. Otherwise the nearest miss."""
        misses: list[tuple[int, str | Completed]] = []
        for inputs, namings in groupby((self, *self.renamed), lambda naming: naming.inputs):
            if isinstance(made := run(inputs), Completed):
                misses.append((-1, made))
                continue
            made = {**inputs, **made}
            for expected in (naming.expected for naming in namings):
                differences = (difference(p, raw, made.get(p), self.as_saved) for p, raw in expected.items())
                if not (message := "\n".join(filter(None, differences))):
                    return None
                misses.append((sum(made.get(path) is not None for path in expected), message))
        return max(reversed(misses), key=lambda miss: miss[0])[1]

    def forms(self) -> Iterator["Case"]:
        """Under each naming, as it was saved and then cleaner. A right suite accepts one of them."""
        for naming in (self, *self.renamed):
            files = {p: [data] if self.as_saved else readings(p, data) for p, data in naming.expected.items()}
            for step in range(max(map(len, files.values()), default=1)):
                expected = {path: forms[min(step, len(forms) - 1)] for path, forms in files.items()}
                yield replace(naming, expected=expected)


def examples_of(task: Task, workdir: str, as_saved: bool = False) -> list[Case]:
    def placed(files: Contents) -> Contents:
        return {posixpath.join(workdir, name): data for name, data in files.items()}

    def cleared(folder: Path | None) -> dict[str, None]:
        return {posixpath.join(workdir, path.name): None for path in (folder.iterdir() if folder else ())}

    own, examples = None if task.environment.dockerfile else task.environment.folder, []
    for example in task.examples:
        absent, namings = {**cleared(own), **cleared(example.inputs)}, []
        for inputs, expected in _namings(task, example, as_saved):
            naming = Case(task.instruction, {**absent, **placed(inputs)}, placed(expected), example.name)
            if naming not in namings:
                namings.append(naming)
        examples.append(replace(namings[0], renamed=tuple(namings[1:]), as_saved=as_saved))
    return examples


def _namings(task: Task, example: Example, as_saved: bool) -> Iterator[tuple[Contents, Contents]]:
    """Inputs and expected files. Its own names come first: a result may depend on them."""
    inputs, expected = _contents(example.inputs), _contents(example.expected)
    yield inputs, expected
    if as_saved:
        return
    try:
        names = input_names(task, example)
    except InputError:  # only a new run is refused for that
        return
    moved = {names.get(name, name): data for name, data in inputs.items()}
    wanted = {n: data for n, data in expected.items() if not any(map(BY_PRODUCT.fullmatch, n.split("/")))}
    paths = [(PurePosixPath(old), PurePosixPath(new)) for old, new in names.items()]
    # An output may list the inputs' names, or be named after one.
    listed = {os.fsencode(old.name): os.fsencode(new.name) for old, new in paths}
    wanted = {name: _replaced(data, listed) for name, data in (wanted or expected).items()}
    stems = {os.fsencode(old.stem): os.fsencode(new.stem) for old, new in paths}
    after_inputs = {n: names.get(n) or os.fsdecode(_replaced(os.fsencode(n), stems)) for n in wanted}
    asked = (pair_outputs(wanted, text, [*inputs, *moved]) for text in split_places(task.instruction))
    for outputs in ({}, after_inputs, *asked):
        yield moved, {outputs.get(name, name): data for name, data in wanted.items()}


def _contents(folder: Path | None) -> dict[str, bytes]:
    return {name: file.data for name, file in read_tree(folder).items()} if folder else {}


def _replaced(data: bytes, words: Mapping[bytes, bytes]) -> bytes:
    pattern = rb"(?<![^\W_])(%s)(?![^\W_])" % b"|".join(map(re.escape, words))
    return re.sub(pattern, lambda word: words[word[0]], data) if words else data
