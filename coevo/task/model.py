"""A task, as the rest of coevo sees it."""

from dataclasses import dataclass
from pathlib import Path

from coevo.files import digest, digest_folder
from coevo.sandbox.base import Environment
from coevo.task.config import TaskConfig
from coevo_verifiers.oracle import SCRIPT


@dataclass(frozen=True)
class HiddenTests:
    folder: Path
    requirements: tuple[str, ...]
    overlay: Path | None = None
    """Files of an instance, which are laid over `folder`."""

    @property
    def scripted(self) -> bool:
        return (self.folder / SCRIPT).is_file()


@dataclass(frozen=True)
class Example:
    """Inputs, and files that must come of them. Every role may see these."""

    name: str
    inputs: Path | None
    expected: Path


@dataclass(frozen=True)
class Instance:
    """Hidden: other inputs of the same job, with their own tests."""

    name: str
    environment: Path
    tests: HiddenTests


@dataclass(frozen=True)
class Task:
    path: Path
    instruction: str
    config: TaskConfig
    environment: Environment
    requirements: tuple[str, ...] = ()
    docs: Path | None = None
    examples: tuple[Example, ...] = ()
    hidden_tests: HiddenTests | None = None
    solution: Path | None = None
    instances: tuple[Instance, ...] = ()

    @property
    def name(self) -> str:
        return self.path.name if self.path.is_dir() else self.path.stem

    @property
    def instruction_file(self) -> Path:
        return self.path / "instruction.md" if self.path.is_dir() else self.path

    @property
    def examples_folder(self) -> Path | None:
        return self.examples[0].expected.parents[1] if self.examples else None

    @property
    def visible_folders(self) -> list[Path]:
        return [folder for folder in (self.environment.folder, self.docs, self.examples_folder) if folder]

    @property
    def hidden_folders(self) -> list[Path]:
        tests = self.hidden_tests.folder if self.hidden_tests else None
        instances = self.instances[0].environment.parents[1] if self.instances else None
        return [folder for folder in (tests, self.solution, instances) if folder]

    @property
    def folders(self) -> list[Path]:
        """Those that a run reads."""
        return [*self.visible_folders, *self.hidden_folders]

    def digest(self) -> str:
        return digest(self.instruction, *(folder.name + digest_folder(folder) for folder in self.folders))
