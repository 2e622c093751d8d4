"""A task's examples, as changes to a sandbox."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from coevo.engine.bench import Files
from coevo.files import read_tree
from coevo.task.model import Task


@dataclass(frozen=True)
class ExampleFiles:
    name: str
    inputs: Files
    """They take the place of the task's. An image that a Dockerfile builds loses only what they replace."""
    expected: Mapping[str, bytes]


def examples_of(task: Task, workdir: str) -> list[ExampleFiles]:
    def placed(folder: Path | None) -> dict[str, bytes]:
        tree = read_tree(folder) if folder else {}
        return {posixpath.join(workdir, name): file.data for name, file in tree.items()}

    def cleared(folder: Path | None) -> dict[str, None]:
        return {posixpath.join(workdir, path.name): None for path in (folder.iterdir() if folder else ())}

    own = None if task.environment.dockerfile else task.environment.folder
    return [
        ExampleFiles(
            example.name,
            {**cleared(own), **cleared(example.inputs), **placed(example.inputs)},
            placed(example.expected),
        )
        for example in task.examples
    ]
