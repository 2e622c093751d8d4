"""Reading a task: a Harbor folder in which only the instruction is required, or one Markdown file."""

import re
from dataclasses import dataclass
from pathlib import Path

from coevo.errors import InputError
from coevo.files import digest, digest_folder, read_text, walk
from coevo.requirements import RequirementError, parse_requirements
from coevo.sandbox.base import Environment
from coevo.task.config import TaskConfig, read_config
from coevo_verifiers.oracle import SCRIPT

INSTRUCTION = "instruction.md"
MAX_INSTRUCTION_BYTES = 200_000

_LEADING_COMMENTS = re.compile(
    r"\A(\s*(<!--.*?-->|#[^\n]*canary (GUID|string)[^\n]*))+", re.DOTALL | re.IGNORECASE
)


@dataclass(frozen=True)
class HiddenTests:
    folder: Path
    requirements: tuple[str, ...]

    @property
    def scripted(self) -> bool:
        return (self.folder / SCRIPT).is_file()


@dataclass(frozen=True)
class Task:
    path: Path
    instruction: str
    config: TaskConfig
    environment: Environment
    requirements: tuple[str, ...] = ()
    docs: Path | None = None
    hidden_tests: HiddenTests | None = None

    @property
    def name(self) -> str:
        return self.path.name if self.path.is_dir() else self.path.stem

    @property
    def folders(self) -> list[Path]:
        """Those that a run reads."""
        tests = self.hidden_tests.folder if self.hidden_tests else None
        return [folder for folder in (self.environment.folder, self.docs, tests) if folder]

    def digest(self) -> str:
        return digest(self.instruction, *(folder.name + digest_folder(folder) for folder in self.folders))


def load_task(path: Path) -> Task:
    path = path.expanduser().resolve()
    if not path.exists():
        raise InputError(f"{path}: no such task. Name a task folder or a Markdown file, or run `coevo init`.")
    if path.name == INSTRUCTION:
        path = path.parent
    if not path.is_dir():
        if path.suffix.lower() not in (".md", ".markdown"):
            raise InputError(f"{path}: a task is a folder or a Markdown file.")
        return Task(path, _instruction(path), TaskConfig(), Environment())
    instruction = _instruction(path / INSTRUCTION)
    config = read_config(path / "task.toml")
    environment = Environment(_folder(path / "environment"), config.environment.build_timeout_sec)
    _refuse_compose(environment)
    return Task(
        path,
        instruction,
        config,
        environment,
        requirements=() if environment.dockerfile else _requirements(path / "environment"),
        docs=_folder(path / "docs"),
        hidden_tests=_hidden_tests(path / "tests"),
    )


def _instruction(file: Path) -> str:
    if not file.is_file():
        raise InputError(f"{file}: missing. Every task needs this file, which says what is to be done.")
    if file.stat().st_size > MAX_INSTRUCTION_BYTES:
        raise InputError(f"{file}: over {MAX_INSTRUCTION_BYTES:,} bytes. Move the background to docs/.")
    text = _LEADING_COMMENTS.sub("", read_text(file)).strip()
    if "\0" in text:
        raise InputError(f"{file}: not UTF-8 text (it holds NUL bytes). Save it as UTF-8.")
    if not text:
        raise InputError(f"{file}: empty. Describe the job, its inputs and the files that it must produce.")
    return text


def _folder(folder: Path) -> Path | None:
    """The folder, if it holds anything."""
    if not folder.exists():
        return None
    if not folder.is_dir():
        raise InputError(f"{folder}: must be a folder.")
    try:
        paths = list(walk(folder))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error
    for path in paths:
        if path.is_symlink():
            if path.readlink().is_absolute() or not path.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{path}: a link that leaves {folder.name}/. Put the file itself there.")
        elif not (path.is_file() or path.is_dir()):
            raise InputError(f"{path}: not a file, a folder or a link. Remove it.")
    return folder if any(path.name != ".gitkeep" for path in paths) else None


def _refuse_compose(environment: Environment) -> None:
    for file in environment.folder.glob("docker-compose.y*ml") if environment.folder else ():
        raise InputError(f"{file}: Docker Compose environments are not supported.")


def _requirements(folder: Path) -> tuple[str, ...]:
    file = folder / "requirements.txt"
    try:
        return parse_requirements(read_text(file), str(file)) if file.is_file() else ()
    except RequirementError as error:
        raise InputError(str(error)) from error


def _hidden_tests(folder: Path) -> HiddenTests | None:
    if _folder(folder) is None:
        return None
    if (folder / SCRIPT).is_file():
        return HiddenTests(folder, requirements=())
    if not [*folder.rglob("test_*.py"), *folder.rglob("*_test.py")]:
        raise InputError(
            f"{folder}: has neither {SCRIPT} nor a test_*.py file. Add one, or remove the folder."
        )
    return HiddenTests(folder, _requirements(folder))
